from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator

START = datetime(2024, 1, 1)


def shout(text):
    return text.upper()


def labels():
    with DAG(
        "shop.labels",
        start_date=START,
        schedule=None,
        params={"font": "serif", "size": 9},
        user_defined_macros={"shout": shout},
    ) as child:
        BashOperator(task_id="small", bash_command="echo {{ shout(params.font) }} {{ params.size }}")
        BashOperator(task_id="large", bash_command="echo {{ params.font }} {{ params.size }}", params={"size": 20})
    return child
