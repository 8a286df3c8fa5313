"""SubDAGs as other teams write them. Each is the DAG `orders` with a SubDAG `load` that has the task `copy`."""

IMPORTS = """\
from datetime import datetime

from airflow import DAG
from airflow.decorators import dag as as_dag
from airflow.operators.bash import BashOperator
from airflow.operators.subdag import SubDagOperator

START = datetime(2024, 1, 1)
"""
FACTORY = """
def child(dag_id):
    with DAG(dag_id, start_date=START, schedule=None) as dag:
        BashOperator(task_id="copy", bash_command="true", retries=2)
    return dag
"""
PARENT = """
with DAG("orders", start_date=START, schedule=None) as dag:
    {operator} >> BashOperator(task_id="report", bash_command="true")
"""
PLAIN = 'SubDagOperator(task_id="load", subdag={})'
HELPER = """\
from datetime import datetime

from airflow import DAG

OWNER = "data"


def make_dag(dag_id, retries=0, **options):
    \"\"\"Every DAG of the team.\"\"\"
    args = {"owner": OWNER, "retries": retries}
    dag = DAG(dag_id, start_date=datetime(2024, 1, 1), default_args=args, **options)
    return dag
"""
_CODE = {
    "helper_for_every_dag": (
        """
from team import make_dag

other = make_dag("other", schedule=None)

def child(parent):
    made = make_dag(f"{parent}.load", retries=2, schedule=None)
    BashOperator(task_id="copy", bash_command="true", dag=made)
    return made
""",
        PLAIN.format('child("orders")'),
    ),
    "factory_with_a_dag_of_its_own": (FACTORY + '\nalone = child("alone")\n', PLAIN.format('child("orders.load")')),
    "wrapper_given_the_child": (
        FACTORY
        + """
def second(dag_id):
    with DAG(dag_id, start_date=START, schedule=None) as dag:
        BashOperator(task_id="check", bash_command="true")
    return dag

def section(name, factory, **options):
    return SubDagOperator(task_id=name, subdag=factory("orders." + name), **options)
""",
        'section("first", second) >> section("load", child, trigger_rule="all_success")',
    ),
    "subclass": (
        FACTORY
        + """
class Section(SubDagOperator):
    \"\"\"One part of the load.\"\"\"

    ui_color = "#eee"

    def __init__(self, name, **kwargs):
        # Airflow demands this id.
        dag_id = f"orders.{name}"
        super().__init__(task_id=name, subdag=child(dag_id), **kwargs)
""",
        'Section(name="load")',
    ),
    "parent_in_kwargs": (
        FACTORY
        + """
def section(name, **options):
    print(name)
    return SubDagOperator(task_id=name, subdag=child("orders." + name), **options)
""",
        'section("load", dag=dag)',
    ),
    "subclass_that_passes_all_on": (
        FACTORY
        + """
class Section(SubDagOperator):
    def __init__(self, *args, **kwargs):
        super(Section, self).__init__(*args, **kwargs)
""",
        'Section(task_id="load", subdag=child("orders.load"))',
    ),
    "decorated_child": (
        """
def child(parent):
    @as_dag(f"{parent}.load", start_date=START, schedule=None)
    def load():
        \"\"\"Copies.\"\"\"
        # The only task.
        BashOperator(task_id="copy", bash_command="true", retries=2)

    return load()
""",
        PLAIN.format('child("orders")'),
    ),
    "held_on_self": (
        """
class Loader:
    def __init__(self, parent):
        self.parent = parent
        self.dag = DAG(f"{parent}.load", start_date=START, schedule=None)

    def add_copy(self, command):
        BashOperator(task_id="copy", bash_command=command, retries=2, dag=self.dag)

    def build(self):
        self.add_copy("true")
        return self.dag
""",
        PLAIN.format('Loader("orders").build()'),
    ),
    "dag_shifts_to_task": (
        """
def child(dag_id):
    made = DAG(dag_id, start_date=START, schedule=None)
    copy = BashOperator(task_id="copy", bash_command="true", retries=2)
    done = BashOperator(task_id="done", bash_command="true")
    made >> copy >> done
    return made

made_ahead = child("orders.load")
""",
        PLAIN.format("made_ahead"),
    ),
}
SHAPES = {
    name: {"dags/orders.py": IMPORTS + code + PARENT.format(operator=operator), "dags/team.py": HELPER}
    for name, (code, operator) in _CODE.items()
}
ONLY_ON_1_10 = {"dag_shifts_to_task"}
