def as_table(rows):
    from pandas import DataFrame

    return DataFrame(rows)
