from airflow import DAG
from airflow.providers.google.cloud.operators.dataproc import (
    DataprocSubmitHiveJobOperator,
    DataprocSubmitPySparkJobOperator,
)

with DAG("sessions", schedule=None):
    DataprocSubmitPySparkJobOperator(
        task_id="build",
        job_name="sessions",
        main="gs://jobs/sessions.py",
        arguments=["--day", "{{ ds }}"],
        cluster_name="etl",
        region="europe-west1",
    )
    DataprocSubmitHiveJobOperator(
        task_id="repair",
        query="MSCK REPAIR TABLE sessions",
        cluster_name="etl",
        region="europe-west1",
    )
