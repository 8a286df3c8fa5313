from airflow import DAG
from airflow.models import Variable

from jobs import run_job

STAGE = "prod"
SETTINGS = {"region": Variable.get("region"), "owner": "ops"}
env = dict(TOKEN=Variable.get(f"{STAGE}_token"))
env["HOST"] = Variable.get(STAGE + "_host", "localhost")

with DAG("nightly", schedule=None, default_args={"owner": SETTINGS["owner"]}):
    run_job("load", ["--region", SETTINGS["region"]], env=env, cwd=Variable.get("workdir"))
    run_job("check", ['--level=' + Variable.get('level') + ',strict'])
