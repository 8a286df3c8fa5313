from airflow import DAG
from airflow.sensors.python import PythonSensor as Wait

with DAG("wrapping", schedule="@weekly"):
    named = {name: Wait(task_id=name, python_callable=bool, mode="reschedule") for name in ("a", "b")}
    pair = [
        Wait(task_id="c", python_callable=bool, mode="reschedule"),
        Wait(task_id="d", python_callable=bool, mode="reschedule"),
    ]
    Wait(task_id="an_argument_that_spans_lines", python_callable=dict, op_kwargs={
        "ready": True,
    }, mode="reschedule")
    Wait(
        task_id="with_a_remark", python_callable=bool, op_args=["always true"],  # for now
        mode="reschedule"
    )
