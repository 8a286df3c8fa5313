"""What a reschedule would lose, and what says how long a sensor may wait."""

import pytest

from cases import rewrite, write_files

HOUR, DAY = 3600, 86400
DAG = """\
import functools, glob, json, os, time
from datetime import datetime, timedelta
from pathlib import Path

import requests
from airflow import DAG
from airflow.decorators import task
from airflow.models import Variable
from airflow.operators.bash import BashOperator
from airflow.providers.common.sql.sensors.sql import SqlSensor
from airflow.providers.postgres.hooks.postgres import PostgresHook
from airflow.sensors.base import BaseSensorOperator, PokeReturnValue
from airflow.sensors.external_task import ExternalTaskSensor
from airflow.sensors.filesystem import FileSensor
from airflow.sensors.python import PythonSensor
from airflow.sensors.time_delta import TimeDeltaSensor

{code}

with DAG("d", start_date=datetime(2024, 1, 1), schedule="@daily", {dag}):
    {call}
"""


def file(more="", path="'in.csv'"):
    return f"FileSensor(task_id='s', filepath={path}, {more})"


def python(more=""):
    return f"PythonSensor(task_id='s', python_callable=check, {more})"


def outcome(root, call, code="", dag="", files=None, target=(2, 11)):
    """Of the last sensor: "fixed", or why its mode stays; and the timeout that it gets."""
    text = DAG.format(code=code, call=call, dag=dag)
    write_files(root, {"dags/d.py": text} | (files or {}))
    findings = rewrite(root, ["sensors"], target).findings
    own = [
        one for one in findings if one.path.name == "d.py" and one.line > text[: text.rindex("with DAG")].count("\n")
    ]
    added = (root / "dags/d.py").read_text().rpartition("with DAG")[2]
    timeout = None
    if added.count(" timeout=") > call.count(" timeout="):
        timeout = eval(added.rpartition(" timeout=")[2].split(")")[0].split(",")[0])
    if added.count("reschedule") > call.count("reschedule"):
        return "fixed", timeout
    return next((f"{one.outcome}: {one.reason}" for one in own if one.outcome != "fixed"), "no finding"), timeout


CACHED = "class Own(BaseSensorOperator):\n @functools.cached_property\n def first(self): return {}\n"
CACHED += " def poke(self, context): return self.first"
OWN = "Own(task_id='s')"


@pytest.mark.parametrize(
    ("call", "code", "dag", "expected"),
    [
        (file(path="'{{ macros.time.strftime(\"%H\") }}'"), "", "", "left: it uses a time"),
        (file(path="'{{ execution_date.now().hour }}'"), "", "", "left: it uses a time"),
        (
            file(path="f'in/{PART}'"),
            "PART = '{% set d = macros.datetime %}{{ d.today() }}'",
            "",
            "left: it uses a time",
        ),
        (file(path="'{{ params.day }}'"), "", "params={'day': str(datetime.now())}", "left: it uses a time"),
        (file(path="'{{ now() }}'"), "", "user_defined_macros={'now': datetime.now}", "left: it uses a time"),
        (
            file(path="'{{ 1 | ago }}'"),
            "ago = lambda n: time.time() - n",
            "user_defined_filters={'ago': ago}",
            "a time",
        ),
        ("SqlSensor(task_id='s', conn_id='c', sql='late.sql')", "", "", "left: it uses a time"),
        (file(path="today()"), "def today(): return time.strftime('%F')", "", "left: it uses a time"),
        (file("timeout=(END - datetime.now()).seconds"), "END = datetime(2030, 1, 1)", "", "left: it uses a time"),
        ("FileSensor(task_id='s')", "", "default_args={'filepath': str(time.time())}", "left: it uses a time"),
        (python(), "SIZE = Path('a').stat().st_size\ncheck = lambda: os.stat('a').st_size > SIZE", "", "left: it comp"),
        (
            python("op_args=[names()]"),
            "def names(): return os.listdir('a')\ncheck = lambda n: names() != n",
            "",
            "comp",
        ),
        (python(), "OLD = open('v').read()\ncheck = lambda: open('v').read() != OLD", "", "left: it compares"),
        (python(), "OLD = Variable.get('v')\ncheck = lambda: Variable.get('v') != OLD", "", "decision: it may compare"),
        (file(path="str(PostgresHook().get_first('select max(id)'))"), "", "", "decision: get_first() gives"),
        (file(path="requests.get('u').text"), "", "", "decision: requests.get() gives"),
        (file(path="'{{ prev_start_date_success }}'"), "", "", "decision: prev_start_date_success"),
        (OWN, CACHED.format("time.time()"), "", "left: it caches"),
        (OWN, CACHED.format("requests.post('u')"), "", "decision: requests.post() is cached"),
        (
            python(),
            "def go(): return glob.glob('*')\n@functools.cache\ndef one(): return go()\ndef check(): one()",
            "",
            "caches",
        ),
        (python(), "first = functools.lru_cache()(lambda: size())\ncheck = lambda: first()", "", "decision: functools"),
        (
            python(),
            "def check(ti):\n for n in os.listdir():\n  ti.xcom_push(n, 1)\n return done()",
            "",
            "left: it may push",
        ),
        (python(), "def check(ti):\n if new():\n  ti.xcom_push('k', 1)\n return done()", "", "left: it may push"),
        (python(), "def note(ti): ti.xcom_push('k', 1)\ndef check(ti):\n if a: return True\n note(ti)", "", "may push"),
        (
            python(),
            "def check():\n if os.path.exists('m'): return True\n open('m', 'w')",
            "",
            "decision: it writes a file",
        ),
        (python(), "def check(start=datetime.now()): return newest() > start", "", "left: it uses a time"),
        (python(), "import tempfile\nDIR = tempfile.mkdtemp()\ncheck = lambda: fetch(DIR)", "", "left: it uses a time"),
        (file(path="str(date.today())"), "from datetime import *", "", "left: it uses a time"),
        (python(), "import attr\nclass W:\n at = attr.ib(factory=time.time)\ncheck = lambda: W.at", "", "a time"),
        (OWN, "class Own(FileSensor):\n def prepare_template(self): self.filepath = time.time()", "", "a time"),
        (OWN, "class Own(FileSensor):\n @property\n def path(self): return START\nSTART = time.time()", "", "a time"),
        (file(path="'{{ stamp() }}'"), "import company", "user_defined_macros=company.MACROS", "decision: stamp()"),
        (file(path="LAST"), "from airflow.models import DagRun\nLAST = DagRun.find()", "", "decision: DagRun.find()"),
        (python(), "LOG = open('log')\ndef check(): return 'DONE' in LOG.readline()", "", "left: it keeps state"),
        (python(), "STEPS = iter([0, 1])\ndef check():\n for step in STEPS: return step", "", "left: it keeps state"),
        (
            "Redis(task_id='s')",
            "from airflow.providers.redis.sensors.redis_pub_sub import RedisPubSubSensor as Redis",
            "",
            "state",
        ),
        (
            file("execution_timeout=timedelta(hours=1), retries=1, on_retry_callback=print"),
            "",
            "",
            "decision: it would no",
        ),
        (
            python("execution_timeout=timedelta(hours=1), retries=1"),
            "check = lambda ti: ti.try_number > 1",
            "",
            "try_number",
        ),
        (file("pool='db'") + " >> BashOperator(task_id='b', pool='db')", "", "", "decision: its slot in pool 'db'"),
        (file() + " >> BashOperator(task_id='b')", "", "default_args={'pool': os.getenv('P')}", "decision: its slot"),
        (file("max_active_tis_per_dag=1"), "", "", "decision: max_active_tis_per_dag"),
        (file(), "", "max_active_tasks=1", "decision: with max_active_tasks=1"),
        (file("timeout=900, retries=3"), "", "", "decision: its timeout would count from the first try"),
        (file("timeout=3600, retries=4, retry_exponential_backoff=True"), "", "", "decision: its timeout would count"),
    ],
)
def test_the_mode_stays_where_a_reschedule_loses_something(tmp_path, call, code, dag, expected):
    files = {"dags/late.sql": "select 1 where at > '{{ macros.datetime.utcnow() }}'"}
    assert expected in outcome(tmp_path, call, code, dag, files)[0]


@pytest.mark.parametrize(
    ("call", "code", "dag"),
    [
        (file(path="'{{ macros.ds_add(ds, -3) }}/{{ logical_date.strftime(\"%H\") }}'"), "", ""),
        (file(path="'{{ execution_date - macros.timedelta(days=7) }}'"), "", "params={'day': datetime.now()}"),
        (file(path="CONFIG['path']"), "CONFIG = {'path': 'a', 'start': datetime.now()}", ""),
        (file(path="C().path"), "class C:\n def __init__(self):\n  self.path = 'a'\n  self.at = time.time()", ""),
        (file(path="json.load(open('c.json')).get('path').lower()"), "", ""),
        (file(path="Variable.get('path')"), "", ""),
        ("for name in sorted(os.listdir('configs')): " + file(path="name"), "", ""),
        (OWN, CACHED.format("PostgresHook(Variable.get('c'))"), ""),
        (python(), "def check(ti):\n if found():\n  ti.xcom_push(name(), 1)\n  return True\n return False", ""),
        (python(), "def check(ti):\n names = ls()\n if names:\n  ti.xcom_push('k', names)\n return bool(names)", ""),
        (
            python(),
            "def note(ti): ti.xcom_push('k', 1)\ndef check(ti):\n if not a: return False\n note(ti)\n return True",
            "",
        ),
        (python(), "def check(ti): return time.time() - ti.start_date.timestamp() > 600", ""),
        (
            file("pool='sensors', exponential_backoff=True, retries=2") + " >> BashOperator(task_id='b', pool='db')",
            "",
            "",
        ),
        (file("sla=timedelta(hours=6)"), "", "dagrun_timeout=timedelta(hours=20)"),
        ("ExternalTaskSensor(task_id='s', external_dag_id='elsewhere', execution_delta=timedelta(days=6))", "", ""),
        (
            "ExternalTaskSensor(task_id='s', external_dag_id='e', execution_date_fn=lambda at: at - timedelta(3))",
            "",
            "",
        ),
    ],
)
def test_what_only_looks_alike_gets_the_mode_and_a_day(tmp_path, call, code, dag):
    assert outcome(tmp_path, call, code, dag) == ("fixed", DAY)


def test_a_condition_on_a_decorated_sensor_would_be_tested_at_each_poke(tmp_path):
    code = "@task.run_if(lambda context: True)\n@task.sensor\ndef check(): ..."
    write_files(tmp_path, {"dags/d.py": DAG.format(code=code, call="check()", dag="")})
    _, left = rewrite(tmp_path, ["sensors"]).findings
    assert left.reason == "its condition would be tested again at every poke"


@pytest.mark.parametrize(
    ("call", "code", "target", "expected"),
    [
        (file("exponential_backoff=True"), "", (2, 9), "decision: before Airflow 2.10"),
        (file("timeout=900, retries=3"), "", (2, 1), "fixed"),
        (python(), "def check(**c): return c['task_instance'].start_date", (3, 1), "left: it counts from"),
        (python(), "def check(dag_run): return dag_run.start_date", (3, 1), "fixed"),
        (file(path="'{{ ti.start_date }}'"), "", None, "left: it counts from"),
    ],
)
def test_what_depends_on_the_version(tmp_path, call, code, target, expected):
    assert outcome(tmp_path, call, code, target=target)[0].startswith(expected)


UPSTREAM = "with DAG('up', start_date=datetime(2024, 1, 1), {}):\n    {}"
DAILY = "schedule='@daily'"
WAIT = "ExternalTaskSensor(task_id='s', external_dag_id='up')"
TWO_DAYS = "TimeDeltaSensor(task_id='t', delta=timedelta(days=2))"
OWN_WAIT = "\nclass Own(ExternalTaskSensor):\n def __init__(self, **kw): super().__init__(external_dag_id='up', **kw)"
TRIGGER = "from airflow.operators.trigger_dagrun import TriggerDagRunOperator as Trigger\n"
TRIGGER += UPSTREAM.format(DAILY, "Trigger(task_id='t', trigger_dag_id='far', wait_for_completion=True)")


@pytest.mark.parametrize(
    ("call", "code", "dag", "timeout"),
    [
        (file("execution_timeout=timedelta(hours=1), retries=3, retry_delay=timedelta(hours=5)"), "", "", 19 * HOUR),
        (file("execution_timeout=timedelta(minutes=10), retries=2"), "", "", 40 * 60),
        (
            file("execution_timeout=timedelta(minutes=1), retries=2, retry_delay=60, retry_exponential_backoff=True"),
            "",
            "",
            540,
        ),
        (file("retries=48, retry_delay=timedelta(hours=1)"), "", "", 3 * DAY),
        (file("sla=timedelta(days=2)"), "", "", 3 * DAY),
        (file() + " >> BashOperator(task_id='b', sla=timedelta(days=6))", "", "", None),
        (file(), "", "dagrun_timeout=timedelta(days=3)", None),
        (file(path="'{{ macros.ds_add(ds, days=2) }}'"), "", "", 3 * DAY),
        (file(path="'{{ macros.ds_add(ds, params.lag) }}'"), "", "", None),
        (file(path="'{{ data_interval_end + macros.timedelta(hours=50) }}'"), "", "", 4 * DAY),
        (file(path="'{{ logical_date.add(weeks=1) }}'"), "", "", None),
        (file(path="'{{ logical_date.end_of(\"month\") }}'"), "", "", None),
        (python(), "def check(logical_date): return datetime.now() > logical_date + timedelta(days=3)", "", 4 * DAY),
        (python(), "def check(): return created() < datetime.now() - timedelta(days=2)", "", 3 * DAY),
        (python(), "def check(): return datetime.now().weekday() == 0", "", None),
        (
            "ExternalTaskSensor(task_id='s', external_dag_id='e', execution_date_fn=lambda at: at.add(days=2))",
            "",
            "",
            3 * DAY,
        ),
        (python(), "def check(): return time.time() - os.path.getmtime('f') > 2 * 86400", "", 3 * DAY),
        (python(), "def check(logical_date): return (datetime.now() - logical_date).days >= 3", "", 4 * DAY),
        (
            file(path="'{{ plus(ds, 4) }}'"),
            "from airflow.macros import ds_add",
            "user_defined_macros={'plus': ds_add}",
            5 * DAY,
        ),
        (
            "SqlSensor(task_id='s', conn_id='c', sql=\"select 1 where d = '{{ ds }}' + interval '3 days'\")",
            "",
            "",
            4 * DAY,
        ),
        (
            WAIT.replace("up", "d") + " >> BashOperator(task_id='b', execution_timeout=timedelta(days=2))",
            "",
            "",
            3 * DAY,
        ),
        (OWN, UPSTREAM.format(DAILY, TWO_DAYS) + OWN_WAIT, "", 3 * DAY),
        (WAIT, TRIGGER + "\n" + UPSTREAM.format("schedule=None", TWO_DAYS).replace("up", "far"), "", 3 * DAY),
        (WAIT, UPSTREAM.format(DAILY, "BashOperator(task_id='b')"), "", DAY),
        (WAIT, UPSTREAM.format(DAILY, TWO_DAYS + " >> " + TWO_DAYS.replace("'t'", "'u'")), "", 5 * DAY),
        (WAIT, UPSTREAM.format(DAILY, "BashOperator(task_id='b', execution_timeout=timedelta(hours=40))"), "", 3 * DAY),
        (WAIT, UPSTREAM.format(DAILY, file("timeout=3 * 86400")), "", 4 * DAY),
        (WAIT, UPSTREAM.format(DAILY + ", dagrun_timeout=timedelta(days=2)", "pass"), "", 3 * DAY),
        (WAIT, UPSTREAM.format("schedule='@weekly'", "pass"), "", None),
        (
            WAIT,
            UPSTREAM.format(DAILY, WAIT.replace("up", "far"))
            + "\n"
            + UPSTREAM.format(DAILY, TWO_DAYS).replace("up", "far"),
            "",
            3 * DAY,
        ),
    ],
)
def test_the_timeout_outlasts_the_wait_that_the_project_points_to(tmp_path, call, code, dag, timeout):
    assert outcome(tmp_path, call, code, dag) == ("fixed", timeout)


POLICY = "config/airflow_local_settings.py"
HOUR_LIMIT = "execution_timeout=timedelta(hours=1)"


@pytest.mark.parametrize(
    ("files", "more", "mode", "timeout"),
    [
        (
            {"airflow.cfg": "[sensors]\ndefault_timeout = 604800\n[core]\ndefault_task_execution_timeout =\n"},
            "",
            "fixed",
            DAY,
        ),
        ({"airflow.cfg": "[sensors]\ndefault_timeout = 3600"}, "", "fixed", None),
        ({".env": "AIRFLOW__SENSORS__DEFAULT_TIMEOUT=${LIMIT}"}, "", "fixed", None),
        ({".env": "AIRFLOW__CORE__DEFAULT_TASK_EXECUTION_TIMEOUT=7200"}, "", "fixed", 2 * HOUR),
        (
            {"airflow.cfg": "[core]\ndefault_task_retries = 2\ndefault_task_retry_delay = 1800"},
            HOUR_LIMIT,
            "fixed",
            4 * HOUR,
        ),
        ({"airflow.cfg": "[core]\ndefault_task_retries = 2"}, HOUR_LIMIT + ", retries=0", "fixed", HOUR),
        ({"values.yaml": "config:\n  operators:\n    default_deferrable: 'True'"}, "", "no finding", DAY),
        ({"airflow.cfg": "[operators]\ndefault_deferrable = true"}, "deferrable=False", "fixed", DAY),
        ({POLICY: "def task_policy(task):\n    task.timeout = min(task.timeout, 3 * 86400)"}, "", "fixed", None),
        ({POLICY: "def task_policy(task):\n    task.mode = 'poke'"}, "", "left: a cluster policy", DAY),
        ({POLICY: "def task_policy(task):\n    assert task.mode == 'poke'"}, "", "decision: a cluster policy", DAY),
        (
            {POLICY: "def dag_policy(dag):\n    for t in dag.tasks:\n        t.execution_timeout = 60"},
            "",
            "left: the bound",
            None,
        ),
        ({POLICY: "def task_policy(task):\n    task.owner = 'a'"}, "", "fixed", DAY),
    ],
)
def test_the_options_and_policies_of_the_project_count(tmp_path, files, more, mode, timeout):
    found = outcome(tmp_path, file(more), files=files)
    assert (found[0][: len(mode)], found[1]) == (mode, timeout)


def test_an_sla_counts_only_in_its_own_dag_though_one_class_builds_them_all(tmp_path):
    code = """
        from datetime import timedelta
        from airflow import DAG
        from airflow.sensors.filesystem import FileSensor

        class TeamDag(DAG):
            def __init__(self, name):
                super().__init__(name, schedule="@daily")

        with TeamDag("patient"):
            FileSensor(task_id="a", filepath="a", mode="reschedule", sla=timedelta(days=30))
        with TeamDag("hasty"):
            FileSensor(task_id="b", filepath="b", mode="reschedule")
        """
    findings = rewrite(write_files(tmp_path, {"dags/d.py": code}), ["sensors"]).findings
    assert [(finding.line, finding.outcome) for finding in findings] == [(12, "fixed")]


@pytest.mark.parametrize(
    ("body", "timeout"),
    [
        ("self.defer(trigger=later(), method_name='execute')", None),
        ("self.defer(trigger=later(), method_name='done', timeout=self.timeout)", DAY),
        ("return super().execute(context)", DAY),
    ],
)
def test_a_timeout_is_given_only_if_the_sensors_own_execute_uses_it(tmp_path, body, timeout):
    code = f"class Own(BaseSensorOperator):\n def execute(self, context): {body}"
    assert outcome(tmp_path, OWN, code)[1] == timeout
