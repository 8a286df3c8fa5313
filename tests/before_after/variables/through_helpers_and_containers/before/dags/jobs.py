from airflow.operators.bash import BashOperator


def run_job(name, arguments, env=None, **options):
    if env is None:
        env = {}
    command = f"job {name}"
    for argument in arguments:
        command += " " + argument
    return BashOperator(task_id=name, bash_command=command, env={"JOB": name, **env}, **options)
