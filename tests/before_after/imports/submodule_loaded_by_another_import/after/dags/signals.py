import tables


def peaks(client):
    import pyarrow

    return pyarrow.parquet.read_table(tables.path(client))
