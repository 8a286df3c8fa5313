from functools import cache

from airflow.decorators import dag, task
from airflow.models import Variable


def setting(name):
    return Variable.get(f"etl_{name}")


@dag(schedule=None)
def closures():
    @cache
    def get_limit():
        return int(Variable.get("limit"))

    @task
    def connect(host=None):
        user = Variable.get("user")
        HOST = setting("host")
        return f"{user}@{HOST}", host, get_limit()

    @task
    def count():
        return get_limit(), setting("table")

    connect(setting("fallback")) >> count()


closures()
