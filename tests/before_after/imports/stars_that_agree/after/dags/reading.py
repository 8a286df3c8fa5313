def read():
    import pandas as pd

    return pd.read_csv("/data/a.csv")
