from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator

START = datetime(2024, 1, 1)


class Lights:
    def __init__(self, dag):
        self.dag = dag

    def switch(self):
        return BashOperator(task_id="lights", bash_command="echo lights", dag=self.dag)


def fill(dag):
    lights = Lights(dag)
    lights.switch() >> BashOperator(task_id="doors", bash_command="echo doors", dag=dag)
    return dag


def one_round(parent, name):
    child = DAG(f"{parent}.{name}", start_date=START, schedule=None)
    return fill(child)


def morning(parent):
    return one_round(parent, "morning")


def evening(parent, name):
    with DAG(f"{parent}.{name}", start_date=START, schedule=None) as dag:
        BashOperator(task_id="log", bash_command=f"echo end of {dag.dag_id}")
    return dag
