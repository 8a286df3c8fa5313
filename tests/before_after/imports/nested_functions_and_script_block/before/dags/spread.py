"""Spreads."""
# Only the tasks need these.
from numpy import (
    mean,  # not the median
    std,
)

from airflow.decorators import dag, task


@dag(schedule=None)
def spread():
    @task
    def measure():
        import json

        def centre(values):
            return mean(values)

        return json.dumps([centre([1, 2]), (lambda: std([1, 2]))()])

    measure()


spread()

if __name__ == "__main__":
    print(mean([1]))
