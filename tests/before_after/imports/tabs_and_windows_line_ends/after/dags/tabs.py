from airflow import DAG
from airflow.operators.python import PythonOperator

def größe():
	import numpy as np

	# Maße in Metern.
	return int(np.sum([1, 2]))

with DAG('tabs', schedule=None):
	PythonOperator(task_id='size', python_callable=größe)
