from datetime import datetime

from airflow import DAG
from airflow.operators.subdag import SubDagOperator

from rounds import evening, morning

START = datetime(2024, 1, 1)

dag = DAG("shop", start_date=START, schedule=None)
morning = SubDagOperator(task_id="morning", subdag=morning("shop"), dag=dag)
late = SubDagOperator(task_id="evening", subdag=evening("shop", "evening"), dag=dag)
morning >> late
