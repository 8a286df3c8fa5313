from airflow.sensors.bash import BashSensor

BASE = {"owner": "platform"}
PATIENT = {**BASE, "timeout": 3 * 60 * 60}


def wait_anywhere():
    return BashSensor(task_id="anywhere", bash_command="true", mode="reschedule")


def wait_with(name, **options):
    return BashSensor(
        task_id=name,
        bash_command="true",
        mode="reschedule",
        timeout=24 * 60 * 60,
        **options,
    )
