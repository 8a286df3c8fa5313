from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.subdag import SubDagOperator

from common.exports import export_tables
from common.settings import BUCKET

default_args = {"owner": "shop", "start_date": datetime(2024, 1, 1)}

with DAG("nightly_export", default_args=default_args, schedule="@daily") as dag:
    export = SubDagOperator(
        task_id="export",
        subdag=export_tables("nightly_export", "export", ["orders", "refunds"], default_args),
    )
    upload = BashOperator(task_id="upload", bash_command=f"upload_exports s3://{BUCKET}/orders")
    export >> upload
