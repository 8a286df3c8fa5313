from airflow.models import BaseOperator
from airflow.plugins_manager import AirflowPlugin


class LoadOperator(BaseOperator):
    pass


class WarehousePlugin(AirflowPlugin):
    name = "warehouse"
    operators = [LoadOperator]
