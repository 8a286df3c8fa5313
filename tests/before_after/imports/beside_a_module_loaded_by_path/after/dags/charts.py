import numpy as np


def draw():
    return np.zeros(3)
