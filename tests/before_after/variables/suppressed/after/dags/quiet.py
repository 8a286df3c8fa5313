from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator

KEPT = Variable.get("kept")  # dagfix: ignore[variables]
# dagfix: ignore
ALSO_KEPT = Variable.get("also_kept")
CHANGED = "{{ var.value.changed }}"  # dagfix: ignore[imports]

with DAG("quiet", schedule=None):
    BashOperator(task_id="say", bash_command=f"echo {KEPT} {ALSO_KEPT} {CHANGED}")
