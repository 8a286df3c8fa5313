from airflow.operators.bash import BashOperator
from airflow.utils.task_group import TaskGroup


def shout(text):
    return text.upper()


def labels():
    with TaskGroup("labels") as child:
        BashOperator(
            task_id="small",
            bash_command="echo {{ shout(params.font) }} {{ params.size }}",
            params={"font": "serif", "size": 9},
        )
        BashOperator(task_id="large", bash_command="echo {{ params.font }} {{ params.size }}", params={"font": "serif", "size": 20})
    return child
