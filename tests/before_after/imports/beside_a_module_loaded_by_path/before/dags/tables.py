from pandas import DataFrame


def as_table(rows):
    return DataFrame(rows)
