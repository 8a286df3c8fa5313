"""Everyday code that loads on Airflow 3 and then does something else. Each is rewritten, or listed."""

import pytest

from cases import rewrite, write_files
from dagfix_codemods import UPGRADE_CODEMODS

HEAD = """\
import contextlib
import functools
from datetime import datetime

import pendulum
from airflow import DAG, configuration
from airflow.models import BaseOperator, Variable
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator, PythonVirtualenvOperator
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.sensors.external_task import ExternalTaskMarker
from airflow.timetables.trigger import CronTriggerTimetable

START = datetime(2024, 1, 1)
PARIS = pendulum.datetime(2024, 1, 1, tz="Europe/Paris")
"""


def in_task(expression):
    return f"""
def run(ti, **context):
    return {expression}

with DAG("d", schedule=None):
    PythonOperator(task_id="run", python_callable=run)
"""


def in_command(command, schedule="None", start="START"):
    return f"""
with DAG("d", schedule={schedule}, start_date={start}, catchup=False):
    BashOperator(task_id="run", bash_command={command!r})
"""


def upgraded(root, code, source="2.10", others=None):
    write_files(root, {"dags/d.py": HEAD + code, **(others or {})})
    names = [codemod.name for codemod in UPGRADE_CODEMODS if codemod.name != "packages"]
    result = rewrite(root, names, (3, 3), source=source)
    assert rewrite(root, names, (3, 3), source=source).changed == {}
    return (root / "dags/d.py").read_text(), [finding.message for finding in result.findings if not finding.applied]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (in_task('"execution_date" in context'), '"logical_date" in context'),
        (in_command("{% set run = dag_run %}{{ run.execution_date }}"), "run.logical_date"),
        (in_command("{{ prev_ds }}", '"0 6 * * *"', "PARIS"), 'in_timezone("Europe/Paris").subtract(days=1)'),
        (in_command("{{ prev_ds }}", '"@monthly"'), "subtract(months=1)"),
        ('with contextlib.suppress(KeyError):\n    Variable.get("x")\n', "suppress(KeyError, AirflowRuntimeError)"),
        ('KubernetesPodOperator(task_id="a", is_delete_operator_pod=False)\n', 'on_finish_action="keep_pod"'),
        ('PythonVirtualenvOperator(task_id="a", use_dill=input())\n', 'serializer="dill" if input() else "pickle"'),
        ('ExternalTaskMarker(task_id="a", execution_date="{{ ts }}")\n', 'logical_date="{{ ts }}"'),
        ('Mine = DAG\nMine("d", schedule="@daily", start_date=START)\n', "CronDataIntervalTimetable("),
        ('FOLDER = configuration.get("core", "dags_folder")\n', "= conf.get("),
    ],
)
def test_it_is_rewritten(tmp_path, code, expected):
    text, still_open = upgraded(tmp_path, code)
    assert (expected in text, still_open) == (True, []), text


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (in_task('[context.get(key) for key in ("ds", "next_ds")]'), "The context has no next_ds"),
        (in_task('"%(execution_date)s" % context'), "The context has no execution_date"),
        (in_task('"{next_ds}".format_map(context)'), "The context has no next_ds"),
        (in_task('context["test_mode"]'), "The context has no test_mode"),
        (in_task('getattr(context["dag_run"], "execution_date", None)'), "DagRun has no execution_date"),
        (in_task("ti.task.dag.schedule_interval"), "DAG has no schedule_interval"),
        (in_task('ti.xcom_push("k", 1, execution_date=START)'), "xcom_push no longer takes a date"),
        (in_task('ti.xcom_pull(task_ids="a" if START else None)'), "Its task_ids may be None"),
        (in_task('(pull := ti.xcom_pull) and pull(key="k")'), "The pull names no task"),
        (in_task('dict(conn_id="airflow_db")'), "It uses the connection airflow_db"),
        (in_command("cd / && airflow dags trigger other"), "It runs airflow dags trigger"),
        (in_command("{{ next_ds }}", 'CronTriggerTimetable("@daily", timezone="UTC")'), "The context has no next_ds"),
        ('def braced(code):\n    return "{{ %s }}" % code\nbraced("next_ds")\n', "The context has no next_ds"),
        ("def macro(run):\n    return run.execution_date\n", "A run or a task instance has no execution_date"),
        ("Mine = functools.partial(DAG, start_date=START)\n", "The DAG is built through functools.partial"),
    ],
)
def test_it_is_listed(tmp_path, code, expected):
    assert upgraded(tmp_path, code)[1] == [expected]


@pytest.mark.parametrize(("source", "expected"), [("1.10", "{{ ds }}"), ("2.10", "{{ end_date }}")])
def test_only_1_10_had_an_end_date(tmp_path, source, expected):
    assert expected in upgraded(tmp_path, in_command("{{ end_date }}"), source)[0]


def test_the_sites_time_zone_counts_for_the_previous_run(tmp_path):
    config = {"airflow.cfg": "[core]\ndefault_timezone = Europe/Paris\n"}
    assert "Europe/Paris" in upgraded(tmp_path, in_command("{{ prev_ds }}", '"0 6 * * *"'), others=config)[0]


def test_pickled_xcoms_are_listed(tmp_path):
    config = {"airflow.cfg": "[core]\nenable_xcom_pickling = True\n"}
    assert upgraded(tmp_path, in_command("true"), others=config)[1] == [
        "XComs can no longer be pickled (airflow.cfg:2)"
    ]


def test_a_mixin_may_pass_an_argument_to_its_sibling(tmp_path):
    code = """
class Named(BaseOperator):
    def __init__(self, name, **kwargs):
        super().__init__(**kwargs)

class Mixin(BaseOperator):
    def __init__(self, name, **kwargs):
        super().__init__(name=name, **kwargs)

class Both(Mixin, Named):
    pass
"""
    assert upgraded(tmp_path, code)[1] == []


def test_a_plugin_below_a_folder_that_cannot_be_imported(tmp_path):
    plugin = """
        from airflow.models import BaseOperator
        from airflow.plugins_manager import AirflowPlugin

        class Copy(BaseOperator): ...

        class Mine(AirflowPlugin):
            name = "mine"
            operators = [Copy]
        """
    others = {"dags/data-team/plugins/mine.py": plugin}
    text, _ = upgraded(tmp_path, "from airflow.operators.mine import Copy\nCopy(task_id='a')\n", "1.10", others)
    assert "from mine import Copy" in text


def test_only_the_start_date_is_repeated_for_the_timetable(tmp_path):
    code = """
from shared import defaults
DAG("d", schedule_interval="0 2 * * *", default_args=defaults() | {"on_failure_callback": Note(task_id="n").send})
"""
    text, _ = upgraded(tmp_path, code)
    assert 'with_data_intervals("0 2 * * *", default_args=defaults())' in text
    assert text.count("Note(") == 1


@pytest.mark.parametrize(
    "given", ["schedule_interval=None, schedule='@once'", "schedule=None, schedule_interval='@once'"]
)
def test_two_schedules_need_a_decision(tmp_path, given):
    text, remaining = upgraded(tmp_path, f"DAG('d', {given}, catchup=False)\n")
    assert given in text
    assert remaining == ["Keep one of the DAG's schedules"]
