import logging

from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator

log = logging.getLogger(__name__)

FOLDER = "{{ var.value.folder }}"
STAGE = Variable.get("stage")
LEVEL = Variable.get("level")
log.info("Trimming " + FOLDER)
log.critical("All of %s will go", FOLDER)
print(STAGE)
log.info("Level %s", LEVEL.upper())


def pack():
    words = ["pack", "{{ var.value.archive }}"]
    logging.info(f"Will run {words}")
    return BashOperator(task_id="pack", bash_command="run", env={"WORDS": " ".join(words)})


with DAG("trim", schedule=None):
    BashOperator(task_id="trim", bash_command=f"trim {FOLDER} --level {LEVEL} --all") >> pack()
