import pandas as pd

setattr(pd.DataFrame, "version", 2)


def load():
    return pd.DataFrame()
