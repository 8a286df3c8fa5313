from sklearn.base import BaseEstimator


class Model(BaseEstimator):
    pass


setattr(Model, "version", 2)
