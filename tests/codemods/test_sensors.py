"""What the cases in before_after/sensors do not show: each kind of state, and what a change says of itself."""

import textwrap

import pytest

from cases import rewrite, write_files

DAG = """\
import itertools
import os
from datetime import datetime, timedelta
from functools import partial

from airflow import DAG
from airflow.models import Variable
from airflow.sensors.python import PythonSensor

{code}

with DAG("d", start_date=datetime.now(), schedule="@daily"):
    {call}
"""
SENSOR = "PythonSensor(task_id='s', python_callable=check{})"


def findings(root, code, call, target=(2, 11)):
    write_files(root, {"dags/d.py": DAG.format(code=textwrap.dedent(code), call=call)})
    return rewrite(root, ["sensors"], target).findings


@pytest.mark.parametrize(
    ("code", "arguments", "reason"),
    [
        ("n = 0\ndef check():\n    global n\n    n += 1", "", "keeps state between"),
        ("seen = set()\ndef note():\n    seen.add(1)\ncheck = lambda: note()", "", "keeps state between"),
        ("seen = {}\ndef note(d):\n    d['n'] = 1\ndef check():\n    note(seen)", "", "keeps state between"),
        ("def check(a, seen=[]):\n    seen.append(1)", "", "keeps state between"),
        ("def check(a, seen):\n    seen['n'] += 1", ", op_args=[1, {'n': 0}]", "keeps state between"),
        ("def check(**kw):\n    s = kw['seen']\n    s.append(1)", ", op_kwargs={'seen': []}", "keeps state between"),
        ("def check():\n    os.environ['SEEN'] = '1'", "", "keeps state between"),
        ("def check():\n    check.calls = 1", "", "keeps state between"),
        ("tick = itertools.count()\ncheck = lambda: next(tick) > 2", "", "keeps state between"),
        (
            "def make():\n    n = 0\n    def inner():\n        nonlocal n\n        n += 1\n"
            "    return inner\ncheck = make()",
            "",
            "keeps state between",
        ),
        ("class C:\n    def __call__(self):\n        self.n += 1\ncheck = C()", "", "keeps state between"),
        ("class C:\n    def go(self):\n        self.n += 1\nc = C()\ncheck = c.go", "", "keeps state between"),
        (
            "class C:\n    def go(self):\n        self.n += 1\nc = C()\ncheck = lambda: c.go()",
            "",
            "keeps state between",
        ),
        (
            "def save(ti):\n    ti.xcom_push('k', 1)\ndef poke(n, ti):\n    ti.xcom_pull(key='k')\n    save(ti)\n"
            "check = partial(poke, 1)",
            "",
            "own XCom",
        ),
        ("END = datetime.now() + timedelta(hours=1)\ncheck = lambda: datetime.now() > END", "", "work out anew"),
        ("check = os.path.exists", ", op_args=[f'{datetime.now():%F}.csv']", "work out anew"),
        ("from company import check", "", "callable cannot be read"),
    ],
)
def test_a_callable_that_depends_on_its_process_keeps_poke_mode(tmp_path, code, arguments, reason):
    fixed, left = findings(tmp_path, code, SENSOR.format(arguments))
    assert [each.name for each in fixed.change.intends] == ["timeout"]
    assert reason in left.reason


@pytest.mark.parametrize(
    "code",
    [
        "check = os.path.exists",
        "def check():\n    found = []\n    found.append(1)\n    os.remove('x')\n    return datetime.now().hour > 3",
        "def check(ti):\n    ti.xcom_push('size', ti.xcom_pull(task_ids='other'))",
        "def check(logical_date):\n    return logical_date.add(days=1)",
        "def check():\n    Variable.set('n', int(Variable.get('n')) + 1)",
        "def fill(d):\n    d['n'] = 1\ndef check():\n    fill({})",
        "class C:\n    def __init__(self):\n        self.n = 0\n"
        "    def go(self):\n        self.n += 1\ncheck = lambda: C().go()",
    ],
)
def test_a_callable_that_starts_afresh_is_rescheduled(tmp_path, code):
    (fixed,) = findings(tmp_path, code, SENSOR.format(""))
    assert [each.name for each in fixed.change.intends] == ["mode", "timeout"]


@pytest.mark.parametrize(
    ("arguments", "target", "effect"),
    [
        ("", (2, 11), "gives up after 24 hours, not 7 days (or the site's [sensors] default_timeout)"),
        ("", (2, 2), "gives up after 24 hours, not 7 days"),
        (", soft_fail=True", (2, 11), "its time limit stays as it was"),
        (
            ", execution_timeout=timedelta(minutes=20), retries=2",
            (2, 11),
            "1 hour 10 minutes by timeout, as it did by execution_timeout"
            " (3 tries of 20 minutes, and 10 minutes between them)",
        ),
    ],
)
def test_a_change_states_the_old_and_the_new_limit(tmp_path, arguments, target, effect):
    (fixed,) = findings(tmp_path, "check = lambda: True", SENSOR.format(arguments), target)
    assert fixed.change.effect.endswith(effect)


def test_a_helper_frees_a_slot_for_each_of_its_callers(tmp_path):
    helper = "def wait(name):\n    return PythonSensor(task_id=name, python_callable=lambda: True)"
    (fixed,) = findings(tmp_path, helper, "wait('a') >> wait('b') >> wait('c')")
    assert fixed.change.slots_freed == 3


def test_a_setting_assigned_afterwards_is_not_overridden(tmp_path):
    found = findings(tmp_path, "check = lambda: True", f"s = {SENSOR.format('')}; s.poke_interval = 5")
    assert [each.name for finding in found if finding.change for each in finding.change.intends] == ["timeout"]


def test_a_sensor_with_both_settings_is_no_finding(tmp_path):
    assert findings(tmp_path, "check = lambda: True", SENSOR.format(", mode='poke', timeout=5")) == ()
