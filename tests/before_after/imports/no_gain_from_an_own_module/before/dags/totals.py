import frames


def total():
    return frames.Ledger().sum()
