from airflow.models import DAG, BaseOperator
from airflow.utils.decorators import apply_defaults


class Greet(BaseOperator):
    @apply_defaults
    def __init__(self, name, **kwargs):
        super().__init__(**kwargs)
        self.name = name


Greet(task_id="greet", name="ops", dag=DAG("greet", schedule=None))
