from datetime import datetime

import numpy as np
from airflow.decorators import dag, task

from common.orders import read_orders
from common.settings import BUCKET


@dag(start_date=datetime(2024, 1, 1), schedule="@daily")
def refund_rate():
    @task
    def measure(bucket, ds=None):
        """The share of the day's orders that were refunded."""
        return float(np.mean(read_orders(bucket, ds)["refunded"]))

    measure(BUCKET)


refund_rate()
