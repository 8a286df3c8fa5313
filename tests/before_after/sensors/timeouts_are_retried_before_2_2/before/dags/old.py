from datetime import datetime, timedelta

from airflow import DAG
from airflow.sensors.bash import BashSensor

dag = DAG('old', start_date=datetime(2025, 3, 1), schedule_interval='@daily', default_args={'retries': 3})
BashSensor(task_id='wait', bash_command='true', execution_timeout=timedelta(hours=1), dag=dag)
