from functools import cache

from airflow.decorators import dag, task
from airflow.models import Variable


def setting(name):
    return Variable.get(f"etl_{name}")


# Returns Jinja: only a field that Airflow renders gets the real value.
def setting_as_template(name):
    return f"{{{{ var.value['etl_{name}'] }}}}"


@dag(schedule=None)
def closures():
    @cache
    def get_limit():
        return int(Variable.get("limit"))

    @task
    def connect(host=None):
        HOST = setting("host")
        user = Variable.get("user")
        return f"{user}@{HOST}", host, get_limit()

    @task
    def count():
        return get_limit(), setting("table")

    connect(setting_as_template("fallback")) >> count()


closures()
