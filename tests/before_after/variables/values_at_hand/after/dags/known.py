from airflow import DAG
from airflow.decorators import task
from airflow.models import Variable
from airflow.operators.bash import BashOperator


@task
def send(*arguments):
    return arguments


with DAG("known", schedule=None):
    BashOperator(task_id="greet", bash_command=f"echo {Variable.get('greeting')}")
    BashOperator(task_id="query", bash_command="{{ var.value.query }}")
    send("{{ var.json.limits['table'] }}", "{{ var.value.mail_template }}")
