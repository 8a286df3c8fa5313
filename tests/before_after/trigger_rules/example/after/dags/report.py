from airflow import DAG
from airflow.operators.empty import EmptyOperator
from airflow.utils.trigger_rule import TriggerRule

with DAG("report", schedule=None, default_args={"trigger_rule": "none_failed_min_one_success"}):
    EmptyOperator(task_id="dummy", trigger_rule=TriggerRule.ALWAYS)
