from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.python import ShortCircuitOperator
from airflow.sdk import TaskGroup

from task_group_helpers import (
    add_retries,
    as_one_task,
    contain_short_circuits,
    guard_trigger_rules,
    wait_for_all,
)

START = datetime(2024, 1, 1)


def bake(name):
    with TaskGroup(name) as child:
        ordered = ShortCircuitOperator(task_id="ordered", python_callable=lambda: False)
        bread = BashOperator(task_id="bread", bash_command="echo bread")
        cake = BashOperator(task_id="cake", bash_command="echo cake")
        ordered >> cake
        bread >> BashOperator(task_id="oven_off", bash_command="echo off", trigger_rule="all_done")
    return child


with DAG("shop", start_date=START, schedule=None) as dag:
    unlock = BashOperator(task_id="unlock", bash_command="echo open")
    baking = add_retries(bake("bake"), retries=1)
    contain_short_circuits(baking)
    as_one_task(baking)
    guard_trigger_rules(baking)
    wait_for_all(baking)
    unlock >> baking >> BashOperator(task_id="lock", bash_command="echo shut", trigger_rule="all_done")
