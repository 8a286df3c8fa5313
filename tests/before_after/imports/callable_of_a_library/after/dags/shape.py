from airflow import DAG
from airflow.operators.python import PythonOperator, PythonVirtualenvOperator
from airflow.utils.operator_helpers import make_kwargs_callable
from numpy import ones


def describe(value):
    from pandas.api import types

    return types.is_number(value)


def run_is_dict_like(*op_args, **op_kwargs):
    from pandas.api import types

    return make_kwargs_callable(types.is_dict_like)(*op_args, **op_kwargs)


with DAG("shape", schedule=None):
    PythonOperator(task_id="check", python_callable=run_is_dict_like, op_kwargs={"obj": {"a": 1}})
    PythonOperator(task_id="again", python_callable=run_is_dict_like, op_args=[1])
    PythonOperator(task_id="describe", python_callable=describe, op_args=[1])
    PythonVirtualenvOperator(task_id="elsewhere", python_callable=ones)
