import numpy as np


def steps():
    return np.arange(2).tolist()


def report():
    return "done"


HANDLERS = {"mean": lambda: None}
