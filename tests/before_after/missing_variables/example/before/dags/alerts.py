from airflow.models import Variable


def channel(dag_id):
    try:
        return Variable.get(f"{dag_id}_channel")
    except KeyError:
        return "#data"
