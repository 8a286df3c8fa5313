from airflow import DAG
from airflow.providers.google.cloud.operators.dataproc import (
    DataprocSubmitJobOperator,
)

with DAG("sessions", schedule=None):
    DataprocSubmitJobOperator(
        task_id="build",
        region="europe-west1",
        job={
            "placement": {"cluster_name": "etl"},
            "pyspark_job": {
                "main_python_file_uri": "gs://jobs/sessions.py",
                "args": ["--day", "{{ ds }}"],
            },
        },
    )
    DataprocSubmitJobOperator(
        task_id="repair",
        region="europe-west1",
        job={
            "placement": {"cluster_name": "etl"},
            "hive_job": {"query_list": {"queries": ["MSCK REPAIR TABLE sessions"]}},
        },
    )
