import pyarrow.parquet


def path(client):
    return pyarrow.parquet.ParquetFile(client)
