from functools import lru_cache

from airflow.models import Variable

SCHEDULE = Variable.get("schedule", "@daily")
# Holds Jinja: only a field that Airflow renders gets the real value.
LAKE = "{{ var.value.lake }}"  # no trailing slash


@lru_cache(maxsize=None)
def get_lake():
    return Variable.get("lake")


@lru_cache(maxsize=None)
def get_retries() -> int:
    return int(Variable.get("retries"))
