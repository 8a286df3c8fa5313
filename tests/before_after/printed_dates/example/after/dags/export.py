from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator


def key_of(logical_date):
    print(f"Run of {logical_date}")
    return f"exports/{logical_date.isoformat()}.csv"


with DAG("export", schedule="@daily"):
    BashOperator(task_id="dump", bash_command="dump --until {{ data_interval_end.isoformat() }} --day {{ logical_date | ds }}")
    BashOperator(task_id="prune", bash_command="prune {{ (logical_date - macros.timedelta(days=7)).isoformat() }}")
    PythonOperator(task_id="name", python_callable=key_of)
