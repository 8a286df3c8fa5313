from datetime import datetime

from airflow import DAG
from airflow.operators.subdag import SubDagOperator

START = datetime(2024, 1, 1)

till = DAG("shop.till", start_date=START, schedule=None)


@till.task
def count():
    return 3


# Whoever opens up.
owner = "keyholder"
dag = DAG("shop", default_args={"owner": owner}, start_date=START, schedule=None)
count()
SubDagOperator(task_id="till", subdag=till, dag=dag)
