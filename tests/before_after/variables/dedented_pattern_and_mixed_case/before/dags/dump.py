from textwrap import dedent

from airflow import DAG
from airflow.decorators import task
from airflow.models import Variable
from airflow.operators.bash import BashOperator

BUCKET = Variable.get("bucket")
DUMP = dedent(
    """
    dump > all.sql
    upload all.sql s3://{0}/dumps
    """
).format(BUCKET)
teamId = Variable.get("team")


@task
def announce():
    print(teamId)


with DAG("dump", schedule=None):
    BashOperator(task_id="dump", bash_command=DUMP) >> announce()
