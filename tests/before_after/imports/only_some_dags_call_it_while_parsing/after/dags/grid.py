def steps():
    import numpy as np

    return np.arange(2).tolist()


def report():
    return "done"


HANDLERS = {"mean": lambda: None}
