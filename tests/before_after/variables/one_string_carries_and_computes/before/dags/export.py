from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator

REGION = Variable.get("region")
ZONE = f"{REGION[:2]}/{REGION}"
STAGE = Variable.get("stage")
LOUD = STAGE.upper()
LABEL = f"{STAGE}-{LOUD}"
LIMITS = Variable.get("limits", deserialize_json=True)
RANGE = f"{LIMITS['low']}..{LIMITS['low'] + 10}"

with DAG("export"):
    BashOperator(task_id="copy", bash_command=f"export {ZONE} {LABEL} {RANGE}")
