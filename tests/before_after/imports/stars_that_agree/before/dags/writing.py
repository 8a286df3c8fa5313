import pandas as pd


def write():
    pd.DataFrame().to_csv("/data/b.csv")
