from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator

REGION = Variable.get("region")
ZONE = f"{REGION[:2]}/{REGION}"
LOUD = "{{ var.value.stage.upper() }}"
LABEL = f"{{{{ var.value.stage }}}}-{LOUD}"
LIMITS = Variable.get("limits", deserialize_json=True)
RANGE = f"{LIMITS['low']}..{LIMITS['low'] + 10}"

with DAG("export"):
    BashOperator(task_id="copy", bash_command=f"export {ZONE} {LABEL} {RANGE}")
