from airflow.models import *
from airflow.operators.bash import BashOperator

setting = Variable.get

with DAG("export"):
    BashOperator(task_id="copy", bash_command=f"sync {Variable.get('source')} {setting('target')}")
