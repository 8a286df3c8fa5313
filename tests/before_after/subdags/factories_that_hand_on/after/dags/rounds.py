from airflow.operators.bash import BashOperator
from airflow.utils.task_group import TaskGroup


class Lights:
    def __init__(self, dag):
        self.dag = dag

    def switch(self):
        return BashOperator(task_id="lights", bash_command="echo lights", dag=self.dag)


def fill(dag):
    lights = Lights(dag)
    lights.switch() >> BashOperator(task_id="doors", bash_command="echo doors", dag=dag)
    return dag


def one_round(name):
    with TaskGroup(name) as child:
        fill(child.dag)
        return child


def morning():
    return one_round("morning")


def evening(parent_dag, parent, name):
    with parent_dag, TaskGroup(name) as group:
        BashOperator(task_id="log", bash_command=f"echo end of {parent}.{name}")
    return group
