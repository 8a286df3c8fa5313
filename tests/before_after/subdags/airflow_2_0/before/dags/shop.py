from datetime import datetime

from airflow import DAG
from airflow.operators.bash_operator import BashOperator
from airflow.operators.python_operator import BranchPythonOperator
from airflow.operators.subdag_operator import SubDagOperator

args = {'owner': 'shop', 'start_date': datetime(2024, 1, 1)}


def sale():
	child = DAG('shop.sale', default_args={'start_date': datetime(2024, 1, 1)}, schedule_interval=None)
	BashOperator(task_id='mark_down', bash_command='echo half', dag=child)
	return child


dag = DAG('shop', default_args=args, schedule_interval=None)
season = BranchPythonOperator(task_id='season', python_callable=lambda: 'sale', dag=dag)
discounts = SubDagOperator(task_id='sale', subdag=sale(), dag=dag)
season >> [discounts, BashOperator(task_id='full_price', bash_command='echo full', dag=dag)]
discounts >> BashOperator(task_id='advertise', bash_command='echo ad', dag=dag)
