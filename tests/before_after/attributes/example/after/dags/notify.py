from airflow.models import BaseOperator


class Notify(BaseOperator):
    def execute(self, context):
        day = context["logical_date"]
        context["ti"].xcom_push(key="by_hand", value=context["dag_run"].run_type == "manual")
        return day
