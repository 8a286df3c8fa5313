NAME = "sales"


def load():
    import pandas as pd

    return pd.DataFrame()
