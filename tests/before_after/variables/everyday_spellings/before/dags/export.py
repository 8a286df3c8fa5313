import json

from airflow import DAG
from airflow.decorators import task
from airflow.models import Variable
from airflow.operators.bash import BashOperator

BUCKETS = {"raw": Variable.get("raw_bucket"), "clean": Variable.get("clean_bucket")}
REGIONS = [Variable.get("home_region"), "us"]
CLUSTER = json.loads(Variable.get("cluster"))
VACUUM = Variable.get("vacuum_command")
STAGE = Variable.get(
    "stage",  # set by the deployment
    default_var="dev",
)


@task
def visit(region):
    return region


@task.bash(env={"TOKEN": Variable.get("token")})
def log_in():
    return "login"


with DAG("export"):
    for name, bucket in BUCKETS.items():
        BashOperator(task_id=name, bash_command=f"ls {bucket}")
    words = ["deploy", "--stage", STAGE]
    BashOperator(task_id="deploy", bash_command=" ".join(words))
    command = "prune "
    command += Variable.get("prune_flags")
    BashOperator(task_id="prune", bash_command=command)
    BashOperator(task_id="ping", bash_command="ping %s" % CLUSTER["hosts"][-1])
    BashOperator(task_id="keep", bash_command="keep {}".format(Variable.get("days", -1)))
    BashOperator(task_id="vacuum", bash_command=VACUUM)
    BashOperator(task_id="timed_vacuum", bash_command=f"time {VACUUM}")
    visit.expand(region=REGIONS) >> log_in()
