import numpy as np


def compute(formula):
    return eval(formula) + np.pi
