import pandas as pd

TABLE = "ledger"


class Ledger(pd.DataFrame):
    pass
