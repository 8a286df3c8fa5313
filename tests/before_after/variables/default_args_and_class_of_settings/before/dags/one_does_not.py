from airflow import DAG
from airflow.models import BaseOperator, Variable
from airflow.operators.bash import BashOperator


class Recorder(BaseOperator):
    def __init__(self, cwd=None, **kwargs):
        super().__init__(**kwargs)
        self.cwd = cwd


with DAG("one_does_not", schedule=None, default_args={"cwd": Variable.get("workdir")}):
    BashOperator(task_id="list", bash_command="ls") >> Recorder(task_id="record")
