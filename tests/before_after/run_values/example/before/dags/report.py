from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.python import ShortCircuitOperator


def has_new_data(dag_run):
    return dag_run.run_type == "dataset_triggered"


with DAG("report", schedule=None):
    check = ShortCircuitOperator(task_id="check", python_callable=has_new_data)
    check >> BashOperator(task_id="send", bash_command="send --date $AIRFLOW_CTX_EXECUTION_DATE")
