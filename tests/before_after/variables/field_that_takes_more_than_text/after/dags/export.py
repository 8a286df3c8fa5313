from enum import Enum

from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator


class Key(str, Enum):
    STAGE = "stage"


def shifted(opening, days):
    return BashOperator(task_id="shift", bash_command=opening + days + ") }}")


with DAG("export"):
    BashOperator(task_id="env", bash_command="env", env=Variable.get("env", deserialize_json=True))
    BashOperator(task_id="pwd", bash_command="pwd", cwd=Variable.get("folder", None))
    BashOperator(task_id="stage", bash_command="echo " + Variable.get(Key.STAGE))
    BashOperator(
        task_id="hook",
        bash_command="env",
        env={"HOOK": "{{ task.render_template(var.value.get('hook', 'after.sh'), ti.get_template_context()) }}"},
    )
    shifted("echo {{ macros.ds_add(ds, ", Variable.get("days"))
