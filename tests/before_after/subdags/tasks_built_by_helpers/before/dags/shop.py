from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.subdag import SubDagOperator

from steps import nightly

START = datetime(2024, 1, 1)

dag = DAG("shop", start_date=START, schedule=None)
prepare = BashOperator(task_id="prepare", bash_command="echo prepare", dag=dag)
night = SubDagOperator(task_id="night", subdag=nightly(dag.dag_id, "night", START), dag=dag)
close = BashOperator(task_id="close", bash_command="echo close", dag=dag)
prepare >> night >> close
