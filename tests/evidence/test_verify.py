"""`apply` keeps the right changes and drops the wrong ones."""

import json

import pytest

from dagfix.evidence.options import EvidenceOptions
from dagfix.rewrite.engine.intended import TaskArgument
from evidence.projects import Replacements, dag_file, prove, write

pytestmark = pytest.mark.airflow

THREE_READS = "\n".join(f"Bash(task_id='{key}', bash_command='echo ' + Variable.get('{key}'))" for key in "abc")
RESCHEDULES = (TaskArgument("mode", "BaseSensorOperator", "'reschedule'"), TaskArgument("timeout"))
RETRIES_TWICE = (TaskArgument("retries", becomes="2"),)
SENSORS_POOL = (TaskArgument("pool", "BaseSensorOperator"),)


def run(changes, python, named="dags", variables_file=None, **options):
    rewrite, evidence = prove(changes, python, EvidenceOptions(**options), named, variables_file=variables_file)
    return {finding.subject for finding in rewrite.applied}, evidence


def snapshot(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}


def test_only_the_guilty_changes_are_rejected(airflow2, tmp_path):
    files = {
        "dags/reads.py": dag_file(THREE_READS),
        "dags/waits.py": dag_file("BashSensor(task_id='s', bash_command='x')\nEmpty(task_id='e')"),
        "dags/shares.py": dag_file("Python(task_id='t', python_callable=shared.work)", "import shared"),
        "dags/shared.py": "import csv\nimport wave\ndef work():\n    return csv\n",
        "dags/kept.py": dag_file(),
        "dags/notes.py": "# no airflow dag here\n",
    }
    changes = Replacements(write(tmp_path, files))
    for subject, key, used in (("right a", "a", "a"), ("wrong b", "b", "x"), ("right c", "c", "c")):
        changes.add(subject, "dags/reads.py", f"Variable.get('{key}')", f"'{{{{ var.value.{used} }}}}'")
    changes.add("right mode", "dags/waits.py", "'x'", "'x', mode='reschedule'", intends=RESCHEDULES)
    changes.add("wrong retries", "dags/waits.py", "'e'", "'e', retries=5", intends=RESCHEDULES)
    changes.add("wrong value", "dags/waits.py", "task_id='s'", "task_id='s', retries=3", intends=RETRIES_TWICE)
    changes.add("wrong class", "dags/waits.py", "task_id='e'", "task_id='e', pool='p'", intends=SENSORS_POOL)
    changes.add("wrong import", "dags/shared.py", "import csv\n", "")
    changes.add("right import", "dags/shared.py", "import wave\n", "")
    changes.add("right ignore", "dags/.airflowignore", "", "notes.py\n", about="dags/notes.py")
    changes.add("wrong ignore", "dags/.airflowignore", "notes.py\n", "notes.py\nkept.py\n")
    on_disk = snapshot(tmp_path)

    applied, evidence = run(changes, airflow2, measure=False)

    subjects = {change.subject for change, _, _ in changes.changes}
    assert applied == {subject for subject in subjects if subject.startswith("right")}
    reasons = {rejection.finding.subject: rejection.reason for rejection in evidence.rejected}
    assert reasons.keys() == subjects - applied
    assert reasons["wrong import"] == "dags/shares.py: `csv` is not defined at dags/shared.py:3"
    by_path = {file.path: file for file in evidence.files}
    assert {file.proof for file in evidence.files} == {"same"}
    assert [(d.text, d.intended) for d in by_path["dags/waits.py"].differences] == [
        ("mode was 'poke', is 'reschedule'", True)
    ]
    assert by_path["dags/notes.py"].after is None
    assert (by_path["dags/shares.py"].touched, by_path["dags/kept.py"].touched) == (True, False)
    assert evidence.conditions.placeholder_variables == ("a", "b", "c")
    assert snapshot(tmp_path) == on_disk


def test_without_the_proof_a_file_must_still_load_even_if_it_was_not_named(airflow2, tmp_path):
    files = {
        "dags/named.py": dag_file(top="import time, config\ntime.sleep(0.5)"),
        "dags/other.py": dag_file(top="from config import A"),
        "dags/apart.py": dag_file(),
        "dags/config.py": "A = 1\n",
    }
    changes = Replacements(write(tmp_path, files))
    changes.add("faster", "dags/named.py", "time.sleep(0.5)", "")
    changes.add("breaks", "dags/config.py", "A = 1", "")

    applied, evidence = run(changes, airflow2, "dags/named.py", verify=False)

    assert applied == {"faster"}
    assert "it does not load afterwards: ImportError" in evidence.rejected[0].reason
    named = next(file for file in evidence.files if file.path == "dags/named.py")
    assert named.proof == "unproved"
    assert "time.sleep(0.5)" in [cost.label for cost in named.before.costs]
    assert None not in (named.before.cold_seconds, named.after.cold_seconds, named.change)
    assert evidence.total.before_seconds == sum(file.before_seconds for file in evidence.files)
    assert "dags/apart.py" not in [file.path for file in evidence.files]


@pytest.mark.parametrize("python", ["airflow2", "airflow3"])
def test_real_values_are_used_and_never_shown(python, request, tmp_path):
    values = {"a": "hunter2 {{ ds }}", "b": "swordfish", "c": {"token": "opensesame"}}
    files = {
        "values.json": json.dumps(values),
        "connections.json": json.dumps({"db": "postgres://me:tiger%21@dbhost/x"}),
        "dags/reads.py": dag_file(THREE_READS),
        "dags/raises.py": dag_file(top="raise ValueError(Variable.get('b')[::-1])"),
        "dags/names.py": dag_file("Empty(task_id=Variable.get('c', deserialize_json=True)['token'], retries=1)"),
        "dags/connects.py": dag_file(top="assert BaseHook.get_connection('db').password[::-1] == '!regit'"),
    }
    changes = Replacements(write(tmp_path, files))
    for key in "ab":
        changes.add(key, "dags/reads.py", f"Variable.get('{key}')", f"'{{{{ var.value.{key} }}}}'")
    changes.add("retries", "dags/names.py", "retries=1", "retries=2")

    applied, evidence = run(
        changes,
        request.getfixturevalue(python),
        variables_file=tmp_path / "values.json",
        connections_file=tmp_path / "connections.json",
        measure=False,
    )

    assert applied == {"b"}, "the Jinja inside a would no longer be rendered"
    assert [file.path for file in evidence.files if file.proof != "same"] == ["dags/raises.py"]
    assert evidence.conditions.placeholder_variables == evidence.conditions.placeholder_connections == ()
    for secret in ("hunter2", "swordfish", "hsifdrows", "opensesame", "tiger"):
        assert secret not in repr(evidence)
