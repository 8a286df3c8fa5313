from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.latest_only import LatestOnlyOperator
from airflow.operators.subdag import SubDagOperator

START = datetime(2024, 1, 1)


def capped():
    with DAG("shop.capped", start_date=START, schedule=None, max_active_tasks=1) as child:
        BashOperator(task_id="more_work", bash_command="echo y")
        BashOperator(task_id="work", bash_command="echo x")
    return child


def alerted():
    with DAG("shop.alerted", start_date=START, schedule=None) as child:
        BashOperator(task_id="work", bash_command="echo x")
    return child


def timed():
    with DAG("shop.timed", start_date=START, schedule=None) as child:
        BashOperator(task_id="work", bash_command="echo x")
    return child


def configured():
    with DAG("shop.configured", start_date=START, schedule=None) as child:
        BashOperator(task_id="work", bash_command="echo {{ dag_run.conf.size }}")
    return child


def named():
    with DAG("shop.named", start_date=START, schedule=None) as child:
        BashOperator(task_id="work", bash_command="echo {{ task.task_id }}")
    return child


def keyed():
    with DAG("shop.keyed", start_date=START, schedule=None) as child:
        BashOperator(task_id="work", bash_command="echo {{ task_instance_key_str }}")
    return child


def latest():
    with DAG("shop.latest", start_date=START, schedule=None) as child:
        LatestOnlyOperator(task_id="latest")
    return child


def anyone():
    with DAG("shop.anyone", start_date=START, schedule=None) as child:
        BashOperator(task_id="work", bash_command="echo {{ ti.xcom_pull(key='k') }}")
    return child


def native():
    with DAG("shop.native", start_date=START, schedule=None, render_template_as_native_obj=True) as child:
        BashOperator(task_id="work", bash_command="echo x")
    return child


with DAG("shop", start_date=START, schedule=None) as dag:
    SubDagOperator(task_id="capped", subdag=capped())
    SubDagOperator(task_id="alerted", subdag=alerted(), on_failure_callback=print)
    SubDagOperator(task_id="timed", subdag=timed(), timeout=60)
    SubDagOperator(task_id="configured", subdag=configured(), conf={"size": 1})
    SubDagOperator(task_id="named", subdag=named())
    SubDagOperator(task_id="keyed", subdag=keyed())
    SubDagOperator(task_id="latest", subdag=latest())
    SubDagOperator(task_id="anyone", subdag=anyone())
    SubDagOperator(task_id="native", subdag=native())
