from airflow.models import BaseOperator


class Notify(BaseOperator):
    def execute(self, context):
        day = context["ti"].execution_date
        self.xcom_push(context, key="by_hand", value=context["dag_run"].external_trigger)
        return day
