import pandas as pd


def read():
    return pd.read_csv("/data/a.csv")
