from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.python import ShortCircuitOperator
from airflow.operators.subdag import SubDagOperator

START = datetime(2024, 1, 1)


def bake(parent, name):
    with DAG(f"{parent}.{name}", start_date=START, schedule=None) as child:
        ordered = ShortCircuitOperator(task_id="ordered", python_callable=lambda: False)
        bread = BashOperator(task_id="bread", bash_command="echo bread")
        cake = BashOperator(task_id="cake", bash_command="echo cake")
        ordered >> cake
        bread >> BashOperator(task_id="oven_off", bash_command="echo off", trigger_rule="all_done")
    return child


with DAG("shop", start_date=START, schedule=None) as dag:
    unlock = BashOperator(task_id="unlock", bash_command="echo open")
    baking = SubDagOperator(task_id="bake", subdag=bake("shop", "bake"), retries=1)
    unlock >> baking >> BashOperator(task_id="lock", bash_command="echo shut", trigger_rule="all_done")
