from airflow import DAG

from jobs import run_job

STAGE = "prod"
SETTINGS = {"region": "{{ var.value.region }}", "owner": "ops"}
env = dict(TOKEN=f"{{{{ var.value['{STAGE}_token'] }}}}")
env["HOST"] = f"{{{{ var.value.get('{STAGE}_host', 'localhost') }}}}"

with DAG("nightly", schedule=None, default_args={"owner": SETTINGS["owner"]}):
    run_job("load", ["--region", SETTINGS["region"]], env=env, cwd="{{ var.value.workdir }}")
    run_job("check", ['--level={{ var.value.level }},strict'])
