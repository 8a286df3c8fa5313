from airflow import DAG
from airflow.operators.python import PythonOperator

import formulas
import tools

with DAG("job", schedule=None):
    PythonOperator(task_id="run", python_callable=tools.run, op_args=[tools.np.__name__])
    PythonOperator(task_id="compute", python_callable=formulas.compute)
