from datetime import datetime

from airflow import DAG
from airflow.operators.bash_operator import BashOperator
from airflow.operators.python_operator import BranchPythonOperator
from airflow.utils.task_group import TaskGroup

from task_group_helpers import as_one_task

args = {'owner': 'shop', 'start_date': datetime(2024, 1, 1)}


def sale(parent_dag):
	with TaskGroup('sale', dag=parent_dag) as child:
		BashOperator(
			task_id='mark_down',
			bash_command='echo half',
			dag=parent_dag,
			default_args={'owner': 'airflow', 'start_date': datetime(2024, 1, 1)},
		)
	return child


dag = DAG('shop', default_args=args, schedule_interval=None)
season = BranchPythonOperator(
	task_id='season',
	python_callable=lambda: 'sale.group_begin',
	dag=dag,
)
discounts = as_one_task(sale(dag))
season >> [discounts, BashOperator(task_id='full_price', bash_command='echo full', dag=dag)]
discounts >> BashOperator(task_id='advertise', bash_command='echo ad', dag=dag)
