import pandas as pd

NAME = "sales"


def load():
    return pd.DataFrame()
