import ast

import pytest

from cases import load, write_files
from dagfix.analysis.airflow.dags import Dags
from dagfix.analysis.flow.durations import DAY, HOUR, WEEK, cron_interval
from dagfix.analysis.python.tree import last_name

IMPORTS = """\
from datetime import timedelta
from airflow import DAG, Dataset
from airflow.decorators import dag, task_group
from airflow.timetables.trigger import CronTriggerTimetable
from airflow.utils.task_group import TaskGroup
"""


def task_in(root, code, target=(2, 11)):
    project = load(write_files(root, {"dags/main.py": IMPORTS + code}), target)
    calls = project.modules[root / "dags/main.py"].nodes(ast.Call)
    return project.fact(Dags), next(call for call in calls if last_name(call.func) == "Task")


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("with DAG('a'):\n    Task()", "a"),
        ("a = DAG('a')\nwith DAG('b'):\n    Task(dag=a)", "a"),
        ("with DAG('a'), TaskGroup('g'), open('f'):\n    Task(dag=None)", "a"),
        ("d = DAG('a')\nd = DAG('b')\nwith d:\n    Task()", "b"),
        ("with DAG('a') as d:\n    pass\nwith DAG('b') as d:\n    Task(dag=d)", "b"),
        ("@dag('a')\ndef f():\n    Task()", "a"),
        ("def f():\n    Task()\nwith DAG('a'):\n    f()\nwith DAG('b'):\n    f()", "a b"),
        ("def f(d):\n    Task(**{'dag': d})\nf(DAG('a'))", "a"),
        ("def make():\n    return DAG('a')\nwith make():\n    Task()", "a"),
        ("@task_group\ndef g():\n    Task()\nwith DAG('a'):\n    g.override(group_id='x')()", "a"),
        ("class B:\n    def add(self):\n        Task()\nwith DAG('a'):\n    B().add()", "a"),
        ("class D(DAG):\n    def __init__(self):\n        super().__init__('a')\nwith D():\n    Task()", "a"),
        ("DAG = DAG('a')\nTask(dag=DAG)", "a"),
        ("@dag('a')\ndef f():\n    Task()\ndag = f()", "a"),
        ("with DAG('a') as dag:\n    Task(dag=dag)", "a"),
        ("Task()", "none"),
        ("def f():\n    Task()", "unknown"),
        ("def f():\n    Task()\nwith DAG('a'):\n    f()\nregister(f)", "unknown"),
        ("from company import make_dag\nwith make_dag():\n    Task()", "unknown"),
        ("from company import pipeline\nwith pipeline():\n    Task()", "unknown"),
    ],
)
def test_the_dags_of_a_task(tmp_path, code, expected):
    dags, task = task_in(tmp_path, code)
    owners = dags.dags(task)
    found = [dag.args[0].value for dag in owners.found]
    assert " ".join(found + ["none"] * owners.may_be_none + ["unknown"] * bool(owners.unknown)) == expected


def test_default_args_of_the_call_win_over_groups_and_those_over_the_dag(tmp_path):
    code = """
@task_group(default_args={'c': 3, 'd': 3})
def inner():
    Task(default_args={'d': 4})
with DAG('x', default_args={'a': 1, 'b': 1, 'c': 1, 'd': 1}):
    with TaskGroup('outer', default_args={'b': 2, 'c': 2, 'd': 2}):
        inner()
"""
    dags, task = task_in(tmp_path, code)
    entries = dags.default_args(task)
    assert {key: entries.only(key).value for key in entries.values} == {"a": 1, "b": 2, "c": 3, "d": 4}
    assert entries.lacks("e")


@pytest.mark.parametrize("change", ["d.default_args['a'] = 1", "d.default_args = {'a': 1}"])
def test_default_args_changed_on_the_dag_count(tmp_path, change):
    dags, task = task_in(tmp_path, f"d = DAG('x')\n{change}\nTask(dag=d)")
    assert list(dags.default_args(task).values) == ["a"]


def test_default_args_of_an_unknown_dag_cannot_be_read(tmp_path):
    dags, task = task_in(tmp_path, "def f(d):\n    Task(dag=d)")
    assert not dags.default_args(task).lacks("a")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", DAY),
        ("schedule=None", 0),
        ("schedule=[Dataset('x')]", 0),
        ("schedule_interval='@weekly'", WEEK),
        ("schedule=timedelta(days=2, hours=1)", 2 * DAY + HOUR),
        ("schedule='@daily' if live else '@weekly'", WEEK),
        ("schedule=f'{minute} 3 * * *'", DAY),
        ("schedule=f'0 3 * * {day}'", None),
        ("timetable=CronTriggerTimetable('0 1 * * 3', timezone='UTC')", WEEK),
        ("schedule=load()", None),
        ("**load()", None),
    ],
)
def test_interval(tmp_path, arguments, expected):
    dags, task = task_in(tmp_path, f"with DAG('a', {arguments}):\n    Task()")
    assert dags.intervals(dags.dags(task)) == [expected]


def test_a_subdag_runs_as_seldom_as_its_parent(tmp_path):
    code = "child = DAG('a.b')\nTask(dag=child)\nSubDagOperator(subdag=child, dag=DAG('a', schedule='@weekly'))"
    dags, task = task_in(tmp_path, code)
    assert dags.intervals(dags.dags(task)) == [WEEK]


@pytest.mark.parametrize(
    ("cron", "expected"),
    [
        ("*/15 * * * *", 900),
        ("0 6,18 * * *", 12 * HOUR),
        ("30 4 * * *", DAY),
        ("0 4 * * MON-FRI", 3 * DAY),
        ("0 4 * * 7", WEEK),
        ("0 4 * * sat-sun", 6 * DAY),
        ("0 0 1,15 * *", 17 * DAY),
        ("0 0 1 * 1", WEEK),
        ("0 0 L * *", 31 * DAY),
        ("whenever", None),
    ],
)
def test_the_longest_gap_of_a_cron_expression(cron, expected):
    assert cron_interval(cron) == expected
