"""Text that is made from a real value is never shown or stored, and source text always is."""

import json

import pytest

from cli.running import dagfix
from evidence.projects import dag_file, write

pytestmark = pytest.mark.airflow

VALUES = {
    "tenants": "zorbix quillon",
    "feeds": {"vantor": {"kestrix": "plumbus"}},
    "module": "grumbold",
    "plugin_name": "wexlorn",
    "harvest": "OAI",
    "retries": "481726354",
    "ends": "2019-07-23",
    "same_as_default": "nightly",
}
SECRETS = ("zorbix", "quillon", "vantor", "kestrix", "plumbus", "grumbold", "wexlorn", "snorlak", "drazzle", "fennwick")
SECRETS += ("xibroz", "481726354", "2019-07-23")
SLOW = "time.sleep(0.3) or Variable.get('same_as_default', 'nightly') + str(OAI_HARVEST_CONFIG)"
FILES = {
    "dags/split.py": dag_file(
        "for t in Variable.get('tenants').split():\n    Empty(task_id=f'wait_{t}', retries=1)\n"
        "    Variable.get(f'{t}_token')\nfor t in ('a', 'b'):\n    Empty(task_id=f'own_{t}', retries=1)"
    ),
    "dags/keys.py": dag_file(
        "for name, feed in Variable.get('feeds', deserialize_json=True).items():\n"
        "    with TaskGroup(name.upper()):\n        Empty(task_id='t', params={key: 'retries=1' for key in feed})"
    ),
    "dags/host.py": dag_file().replace('"d"', "'db_' + BaseHook.get_connection('db').host.split('.')[0]"),
    "dags/turned.py": dag_file().replace('"d"', "Variable.get('tenants')[5::-1]"),
    "dags/environment.py": dag_file(top="import os").replace(
        '"d"', "os.getenv('SITE')[:7] + '_' + Variable.get('region')"
    ),
    "dags/plugin.py": dag_file(top="from names import NAME").replace('"d"', "f'from_{NAME}'"),
    "dags/imports.py": dag_file(top="import importlib\nimportlib.import_module(Variable.get('module'))"),
    "dags/missing.py": dag_file(top="Variable.get('module')\nimport no_such_package"),
    "dags/raises.py": dag_file(top="Variable.get('module')\nraise ValueError('plain words')"),
    "dags/number.py": dag_file(
        "Empty(task_id='t', retries=1 + int(Variable.get('retries')) - 1)",
        arguments="end_date=datetime.datetime.fromisoformat(Variable.get('ends'))",
    ).replace("start_date=START", "start_date=datetime.datetime(2019, 1, 1)"),
    "dags/slow.py": dag_file(top=f"import time\nOAI_HARVEST_CONFIG = Variable.get('harvest')\n{SLOW}"),
    "values.json": json.dumps(VALUES),
    "connections.json": json.dumps({"db": "postgres://me@snorlak.corp.example/x"}),
}
PLUGIN = {"plugins/names.py": dag_file().partition("START")[0] + "NAME = Variable.get('plugin_name')\n"}
GIVEN = ("--variables=values.json", "--connections=connections.json", "--env=SITE=drazzle-1")
GIVEN += ("--env=AIRFLOW_VAR_REGION=fennwick", "--keep-going")


def leaked(*texts):
    return [secret for secret in SECRETS if any(secret in text.lower() for text in texts)]


@pytest.mark.parametrize("python", ["airflow2", "airflow3"])
def test_a_comparison(python, request, tmp_path):
    write(tmp_path / "old", FILES | PLUGIN)
    new = write(
        tmp_path / "new", {name: text.replace("retries=1", "retries=2") for name, text in FILES.items()} | PLUGIN
    )
    reports = [f"--report=out.{ending}" for ending in ("json", "md", "html")]
    airflow = ("--airflow", request.getfixturevalue(python))
    done = dagfix(new, "compare", "../old/dags", "dags", *airflow, "--no-measure", *GIVEN, *reports)

    assert leaked(done.stderr, *(path.read_text() for path in new.glob("out.*"))) == []
    files = {file["path"][5:-3]: file for file in json.loads((new / "out.json").read_text())["files"]}
    tasks = {each["task_id"]: each["text"] for each in files["split"]["differences"]}
    assert sorted(name.rstrip("0123456789") for name in tasks) == ["own_a", "own_b", "wait_***", "wait_***"]
    assert tasks["own_a"] == "retries was 1, is 2"
    assert files["host"]["after"]["dags"][0]["dag_id"].startswith("db_***")
    assert files["plugin"]["after"]["dags"][0]["dag_id"].startswith("from_***")
    assert "withheld" in files["number"]["differences"][0]["text"]
    assert "No module named 'no_such_package'" in files["missing"]["unproved_because"]
    assert "ValueError: plain words" in files["raises"]["unproved_because"]


def test_a_measurement_and_its_history(airflow2, tmp_path):
    named = [f"dags/{name}.py" for name in ("host", "turned", "slow")]
    done = dagfix(
        write(tmp_path, FILES), "measure", *named, "--airflow", airflow2, *GIVEN, "--iterations=1", "--format=json"
    )
    history = (tmp_path / ".dagfix/history.sqlite").read_bytes().decode("latin-1")
    assert leaked(done.stderr, done.stdout, history) == []
    slow = next(file for file in json.loads(done.stdout)["files"] if file["path"] == "dags/slow.py")
    assert SLOW in [cost["label"] for cost in slow["costs"]]
