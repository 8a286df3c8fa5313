from contextlib import suppress

from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator


def add_upload():
    token = Variable.get("token")
    PythonOperator(task_id="upload", python_callable=lambda: len(token))


with DAG("export"):
    with suppress(KeyError):
        BashOperator(task_id="mirror", bash_command="sync " + Variable.get("mirror"))
    try:
        add_upload()
    except KeyError:
        pass
    try:
        import optional_settings
    except KeyError:
        pass
    else:
        BashOperator(task_id="tell", bash_command=f"tell {optional_settings.CHANNEL}")
