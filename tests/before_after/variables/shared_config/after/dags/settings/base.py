from functools import lru_cache

from airflow.models import Variable

SCHEDULE = Variable.get("schedule", "@daily")
LAKE = "{{ var.value.lake }}"  # no trailing slash


@lru_cache(maxsize=None)
def get_lake():
    return Variable.get("lake")


@lru_cache(maxsize=None)
def get_retries() -> int:
    return int(Variable.get("retries"))
