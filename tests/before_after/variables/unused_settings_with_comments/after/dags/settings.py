from functools import cache

from airflow.models import Variable

# Holds Jinja: only a field that Airflow renders gets the real value.
BUCKET = "{{ var.value.bucket }}"


# Set by the platform team.
@cache
def get_topic():
    return Variable.get("topic")


@cache
def get_archive():
    return Variable.get("archive", "cold")  # not in staging
