def write():
    import pandas as pd

    pd.DataFrame().to_csv("/data/b.csv")
