import boto3
import numpy as np
import pandas as pd
import scipy
from botocore import UNSIGNED

__all__ = ["UNSIGNED", "run"]


def run():
    return boto3, np, pd, scipy, UNSIGNED
