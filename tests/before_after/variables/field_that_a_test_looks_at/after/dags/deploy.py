from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator

with DAG("deploy", schedule=None) as dag:
    BashOperator(task_id="push", bash_command="push", env={"HOST": Variable.get("host"), "USER": "{{ var.value.user }}"})
    BashOperator(task_id="ping", bash_command="ping", env={"HOST": "{{ var.value.other_host }}"})
