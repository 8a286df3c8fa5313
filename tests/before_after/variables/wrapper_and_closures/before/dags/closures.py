from airflow.decorators import dag, task
from airflow.models import Variable


def setting(name):
    return Variable.get(f"etl_{name}")


HOST = setting("host")


@dag(schedule=None)
def closures():
    user = Variable.get("user")
    limit = int(Variable.get("limit"))

    @task
    def connect(host=None):
        return f"{user}@{HOST}", host, limit

    @task
    def count():
        return limit, setting("table")

    connect(setting("fallback")) >> count()


closures()
