from airflow import DAG
from airflow.sensors.bash import BashSensor


def add_wait(dag, name):
    BashSensor(task_id=name, bash_command="true", dag=dag, mode="reschedule")


def build(name, schedule):
    dag = DAG(name, schedule=schedule)
    add_wait(dag, "first")
    return dag


often, seldom = build("often", "@daily"), build("seldom", "@monthly")
add_wait(build("extra", "@daily"), "second")
