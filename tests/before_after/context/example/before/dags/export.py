from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator


def name_file(yesterday_ds, **context):
    return f"{yesterday_ds}-{context['execution_date'].hour}.csv"


with DAG("export", schedule="@daily"):
    PythonOperator(task_id="name_file", python_callable=name_file)
    BashOperator(task_id="export", bash_command="export.sh")
