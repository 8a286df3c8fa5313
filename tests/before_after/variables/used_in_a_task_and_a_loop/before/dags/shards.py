from airflow import DAG
from airflow.decorators import task
from airflow.models import Variable

SHARDS = Variable.get("shards")


@task
def load(number):
    print(number, "of", SHARDS)


with DAG("shards", schedule=None):
    for number in range(int(SHARDS)):
        load(number)
