from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.utils.task_group import TaskGroup

from task_group_helpers import as_one_task

START = datetime(2024, 1, 1)


class Steps:
    def __init__(self, dag):
        self.dag = dag

    def child(self, parent_dag, name):
        child = TaskGroup(name, dag=parent_dag)
        BashOperator(
            task_id="work",
            bash_command=f"echo {name}",
            dag=parent_dag,
            task_group=child,
        )
        return child

    def step(self, name) -> TaskGroup:
        return as_one_task(self.child(self.dag, name))


dag = DAG("shop", start_date=START, schedule=None)
steps = Steps(dag)
steps.step("pick") >> steps.step("pack")
