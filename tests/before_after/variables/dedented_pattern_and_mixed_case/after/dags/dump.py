from textwrap import dedent

from airflow import DAG
from airflow.decorators import task
from airflow.models import Variable
from airflow.operators.bash import BashOperator

BUCKET = "{{ var.value.bucket }}"
DUMP = dedent(
    """
    dump > all.sql
    upload all.sql s3://{0}/dumps
    """
).format(BUCKET)


@task
def announce():
    teamId = Variable.get("team")
    print(teamId)


with DAG("dump", schedule=None):
    BashOperator(task_id="dump", bash_command=DUMP) >> announce()
