import frames

frames.Ledger.max_rows = 5


def show(ledger):
    return str(ledger)
