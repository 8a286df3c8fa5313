import sys

sys.path.insert(0, "/opt/vendor")
import prophet

sys.path.pop(0)


def forecast():
    return prophet.Prophet()
