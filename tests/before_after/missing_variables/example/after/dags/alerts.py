from airflow.models import Variable
from airflow.sdk.exceptions import AirflowRuntimeError


def channel(dag_id):
    try:
        return Variable.get(f"{dag_id}_channel")
    except (KeyError, AirflowRuntimeError):
        return "#data"
