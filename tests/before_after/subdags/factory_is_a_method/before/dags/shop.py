from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.subdag import SubDagOperator

START = datetime(2024, 1, 1)


class Steps:
    def __init__(self, dag):
        self.dag = dag

    def child(self, parent_id, name):
        child = DAG(".".join([parent_id, name]), start_date=START, schedule=None)
        BashOperator(task_id="work", bash_command=f"echo {name}", dag=child)
        return child

    def step(self, name) -> SubDagOperator:
        return SubDagOperator(task_id=name, subdag=self.child(self.dag.dag_id, name), dag=self.dag)


dag = DAG("shop", start_date=START, schedule=None)
steps = Steps(dag)
steps.step("pick") >> steps.step("pack")
