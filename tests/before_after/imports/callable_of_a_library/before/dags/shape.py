from airflow import DAG
from airflow.operators.python import PythonOperator, PythonVirtualenvOperator
from numpy import ones
from pandas.api import types


def describe(value):
    return types.is_number(value)


with DAG("shape", schedule=None):
    PythonOperator(task_id="check", python_callable=types.is_dict_like, op_kwargs={"obj": {"a": 1}})
    PythonOperator(task_id="again", python_callable=types.is_dict_like, op_args=[1])
    PythonOperator(task_id="describe", python_callable=describe, op_args=[1])
    PythonVirtualenvOperator(task_id="elsewhere", python_callable=ones)
