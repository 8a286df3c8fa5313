import pyarrow

import tables


def peaks(client):
    return pyarrow.parquet.read_table(tables.path(client))
