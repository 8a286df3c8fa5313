import pandas as pd


class Ledger(pd.DataFrame):
    pass
