from airflow import DAG
from airflow.decorators import task
from airflow.operators.bash import BashOperator

BUCKETS = {"raw": "{{ var.value.raw_bucket }}", "clean": "{{ var.value.clean_bucket }}"}
REGIONS = ["{{ var.value.home_region }}", "us"]
# set by the deployment
STAGE = "{{ var.value.get('stage', 'dev') }}"


@task
def visit(region):
    return region


@task.bash(env={"TOKEN": "{{ var.value.token }}"})
def log_in():
    return "login"


with DAG("export"):
    for name, bucket in BUCKETS.items():
        BashOperator(task_id=name, bash_command=f"ls {bucket}")
    words = ["deploy", "--stage", STAGE]
    BashOperator(task_id="deploy", bash_command=" ".join(words))
    command = "prune "
    command += "{{ var.value.prune_flags }}"
    BashOperator(task_id="prune", bash_command=command)
    BashOperator(task_id="ping", bash_command="ping {{ var.json.cluster['hosts'][-1] }}")
    BashOperator(task_id="keep", bash_command="keep {{ var.value.get('days', -1) }}")
    BashOperator(
        task_id="vacuum",
        bash_command="{{ task.render_template(var.value.vacuum_command, ti.get_template_context()) }}",
    )
    BashOperator(task_id="timed_vacuum", bash_command="time {{ var.value.vacuum_command }}")
    visit.expand(region=REGIONS) >> log_in()
