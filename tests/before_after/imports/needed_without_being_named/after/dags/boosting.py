import xgboost


def fit():
    return xgboost.XGBRegressor()
