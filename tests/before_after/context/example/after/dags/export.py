from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator


def name_file(**context):
    yesterday_ds = context["logical_date"].subtract(days=1).strftime("%Y-%m-%d")
    return f"{yesterday_ds}-{context['logical_date'].hour}.csv"


with DAG("export", schedule="@daily"):
    PythonOperator(task_id="name_file", python_callable=name_file)
    BashOperator(task_id="export", bash_command="export.sh")
