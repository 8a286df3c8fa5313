import ast

import pytest

from cases import load, write_files
from dagfix.analysis.airflow.dags import Dags
from dagfix.analysis.airflow.edges import Edges, Wirings
from dagfix.analysis.airflow.policies import Policies
from dagfix.analysis.airflow.task import Form
from dagfix.analysis.airflow.task_code import Reach, entry_points, parts_of
from dagfix.analysis.airflow.tasks import Tasks

HEAD = """
import functools
from airflow import DAG
from airflow.decorators import dag, task, task_group
from airflow.models.baseoperator import chain
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator
from airflow.utils.task_group import TaskGroup
import vendor

@task(retries=1)
def load_day(day=None, retries=None): ...
def plain(day): ...
class Own(BashOperator):
    def __init__(self, pool, **kwargs):
        super().__init__(pool=pool, **kwargs)
    def execute(self, context): ...
"""


def project_of(root, code, **files):
    project = load(write_files(root, {"dags/a.py": HEAD + code} | files))
    return project, project.modules[root / "dags/a.py"]


def written(entries):
    return {key: ast.unparse(values[-1]) for key, values in entries.values.items()}


@pytest.mark.parametrize(
    ("code", "form", "name", "arguments"),
    [
        (
            "BashOperator(task_id='a', **{'pool': 'p'})",
            Form.OPERATOR,
            "BashOperator",
            {"task_id": "'a'", "pool": "'p'"},
        ),
        ("Own('p')", Form.OPERATOR, "Own", {"pool": "'p'"}),
        ("BashOperator.partial(pool='p').expand(env=[])", Form.OPERATOR, "BashOperator", {"pool": "'p'", "env": "[]"}),
        ("half = BashOperator.partial(pool='p')\nhalf.expand()", Form.OPERATOR, "BashOperator", {"pool": "'p'"}),
        ("def half(): return Own.partial(pool='p')\nhalf().expand()", Form.OPERATOR, "Own", {"pool": "'p'"}),
        ("Bash = functools.partial(Own, pool='p')\nBash(pool='q')", Form.OPERATOR, "Own", {"pool": "'q'"}),
        ("def make(kind): kind(task_id='a')\nmake(Own)", Form.OPERATOR, "Own", {"task_id": "'a'"}),
        ("load_day(retries=5)", Form.DECORATED, "task", {"retries": "1"}),
        ("quick = load_day.override(retries=2)\nquick(1)", Form.DECORATED, "task", {"retries": "2"}),
        ("load_day.partial(retries=5).expand(day=[])", Form.DECORATED, "task", {"retries": "1"}),
        ("task(pool='p')(plain)(1)", Form.DECORATED, "task", {"pool": "'p'"}),
        ("step = task(plain)\nstep(1)", Form.DECORATED, "task", {}),
        ("vendor.Job(task_id='a')", Form.UNKNOWN_CLASS, "Job", {"task_id": "'a'"}),
    ],
)
def test_each_spelling_is_one_task_in_both_views(tmp_path, code, form, name, arguments):
    project, module = project_of(tmp_path, code)
    for (task,) in (project.fact(Tasks).in_module(module), project.fact(Tasks).of_file(module)):
        assert (task.form, task.name, written(task.arguments)) == (form, name, arguments)


def test_a_factory_builds_one_task_for_each_caller(tmp_path):
    code = """
def step(name, **kwargs):
    return BashOperator(task_id=f"run_{name}", **kwargs)
@task_group(group_id="inner")
def both():
    step("b", trigger_rule="all_done")
with DAG("d", default_args={"retries": 3}) as d, TaskGroup("outer"):
    step("a")
    both()
for one in d.tasks:
    one.pool = "p"
"""
    project, module = project_of(tmp_path, code)
    tasks = project.fact(Tasks)
    assert [(*task.full_ids, *task.rules) for task in tasks.of_file(module)] == [
        ("outer.run_a", "all_success"),
        ("outer.inner.run_b", "all_done"),
    ]
    (dag,) = project.fact(Dags).in_module(module)
    (task,) = tasks.of_dag(dag)
    assert (task.ids, task.settings.values.keys() & {"retries", "pool"}) == ({"run_a", "run_b"}, {"retries", "pool"})


def test_edges_come_from_operators_chains_and_results(tmp_path):
    code = """
a, b, c = BashOperator(task_id="a"), BashOperator(task_id="b"), BashOperator(task_id="c")
first = BashOperator(task_id="first")
second = BashOperator(task_id="second")
third = BashOperator(task_id="third")
first >> second
chain(second, third)
load_day(third.output)
"""
    project, module = project_of(tmp_path, code)
    tasks = {min(task.ids): task for task in project.fact(Tasks).of_file(module)}
    edges = Edges(project.fact(Wirings), tasks.values())
    assert edges.descendants(tasks["first"]) == [tasks["second"], tasks["third"], tasks["load_day"]]
    assert edges.ancestors(tasks["load_day"]) == [tasks["third"], tasks["second"], tasks["first"]]
    assert edges.upstream(tasks["first"]) == []


def test_the_code_and_templates_that_a_task_runs(tmp_path):
    code = """
def alert(context): ...
with DAG("d", default_args={"on_failure_callback": [alert]}):
    Own("p", bash_command="run.sh")
    PythonOperator(task_id="b", python_callable=functools.partial(plain, 1))
"""
    project, module = project_of(tmp_path, code, **{"dags/run.sh": "echo {{ ds }}"})
    own, python = project.fact(Tasks).in_module(module)
    roles = [{entry.role: entry.code.name for entry in entry_points(task)} for task in (own, python)]
    assert roles == [
        {"execute": "execute", "on_failure_callback": "alert"},
        {"python_callable": "plain", "on_failure_callback": "alert"},
    ]
    assert [path.name for path in Reach(project, parts_of(own)).templates] == ["run.sh"]


def test_policies_are_followed_into_helpers_and_tell_classes_apart(tmp_path):
    rules = """
from airflow.operators.python import PythonOperator
def limit(task):
    setattr(task, "retries", 2)
def task_policy(task):
    limit(task)
    if isinstance(task, PythonOperator):
        task.pool = task.op_args[0]
"""
    files = {"config/airflow_local_settings.py": "from rules import task_policy", "config/rules.py": rules}
    project, module = project_of(tmp_path, "Own('p')\nPythonOperator(task_id='b')", **files)
    policies, (own, python) = project.fact(Policies), project.fact(Tasks).in_module(module)
    assert [len(policies.writes(name, own)) for name in ("retries", "pool")] == [1, 0]
    assert [len(policies.writes("pool", python)), len(policies.reads("op_args", python))] == [1, 1]
