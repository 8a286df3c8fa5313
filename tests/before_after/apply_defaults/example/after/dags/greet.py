from airflow.models import DAG, BaseOperator


class Greet(BaseOperator):
    def __init__(self, name, **kwargs):
        super().__init__(**kwargs)
        self.name = name


Greet(task_id="greet", name="ops", dag=DAG("greet", schedule=None))
