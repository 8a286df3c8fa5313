from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator

with DAG("escaped", schedule=None, jinja_environment_kwargs={"autoescape": True}):
    BashOperator(task_id="say", bash_command=f"echo {Variable.get('words')}")
