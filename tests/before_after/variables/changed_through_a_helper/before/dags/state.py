from airflow.models import Variable


def remember(key, value):
    Variable.set(key, value)
