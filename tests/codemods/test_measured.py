"""The profile drives the codemods. The libraries here are real, and slow because they sleep."""

import json

import pytest

from cli.running import dagfix
from project.trees import lay_out

pytestmark = pytest.mark.airflow

LIBRARIES = {
    "sleepy/__init__.py": "",
    "sleepy/slow.py": "import time\n\ntime.sleep(0.2)\n\n\ndef run(rows):\n    return rows\n",
    "sleepy/quick.py": "NAME = 'quick'\n",
    "quick_library.py": "def run():\n    pass\n",
    "bs4.py": "def parse():\n    pass\n",
}
DAG = """\
import bs4
import quick_library
from airflow import DAG
from airflow.models import Variable
from airflow.operators.python import PythonOperator
from sleepy import quick, slow


def work():
    return bs4.parse(), quick_library.run()


for number in range(6):
    with DAG(f"{quick.NAME}_{number}", schedule=None, tags=[Variable.get("team", "data")]) as dag:
        PythonOperator(task_id="work", python_callable=work)
        PythonOperator(task_id="run", python_callable=slow.run, op_kwargs={"rows": 1})
    globals()[dag.dag_id] = dag
"""
NEEDS_IT = 'from airflow import DAG\nfrom sleepy.slow import run\n\ndag = DAG("{}", schedule=None, tags=run(["a"]))\n'


def applied(tmp_path, airflow, files, *options):
    root, libraries = lay_out(tmp_path / "project", files), lay_out(tmp_path / "libraries", LIBRARIES)
    done = dagfix(root, "apply", "dags", "--airflow", airflow, "--report", "out.json", *options, PYTHONPATH=libraries)
    assert done.returncode == 0, done.stderr
    return root, json.loads((root / "out.json").read_text()), done.stderr


def test_what_measures_slow_moves_and_what_is_only_listed_stays(tmp_path, airflow2):
    root, report, said = applied(tmp_path, airflow2, {"dags/a.py": DAG}, "--no-measure")
    saves = {change["codemod"]: change["saves"] for change in report["changes"]}
    assert saves.keys() == {"imports", "repeats"}
    assert (saves["imports"]["warm_s"] >= 0.2, saves["imports"]["cold_s"] >= 0.2) == (True, True)
    assert saves["repeats"]["lookups"] == 5
    text = (root / "dags/a.py").read_text()
    assert "\nimport bs4\nimport quick_library\n" in "\n" + text
    assert "\nfrom sleepy import quick\n" in text
    assert 'heavy-modules = ["sleepy"]' in said
    [decision] = (finding for finding in report["left"] if finding["codemod"] == "one_dag")
    assert decision["saves"]["cold_s"] > 0


def test_the_timing_sees_what_the_plugin_saves(tmp_path, airflow2):
    files = {f"dags/{name}.py": NEEDS_IT.format(name) for name in "ab"}
    root, report, _ = applied(tmp_path, airflow2, files, "--unsafe")
    assert [(change["codemod"], change["proof"]) for change in report["changes"]] == [("preload", "same")]
    assert '"sleepy.slow"' in (root / "plugins/preload_libraries.py").read_text()
    assert [cost for file in report["files"] for cost in file["after"]["costs"] if cost["kind"] == "import"] == []


def test_the_plugin_is_offered_for_a_slow_import_that_cannot_move(tmp_path, airflow2):
    optional = "try:\n    import sleepy.slow\nexcept ImportError:\n    sleepy = None\n"
    files = {f"dags/{name}.py": f"from airflow import DAG\n{optional}dag = DAG({name!r})\n" for name in "ab"}
    root, _, _ = applied(tmp_path, airflow2, files, "--unsafe", "--no-measure")
    assert '"sleepy.slow"' in (root / "plugins/preload_libraries.py").read_text()


def test_what_airflow_loads_on_demand_is_preloaded(tmp_path, airflow3):
    text = "from airflow.sensors.external_task import ExternalTaskSensor  # a name, and no module\n"
    text += "from airflow.sdk import DAG, task\n\nwith DAG({!r}):\n    task(lambda: 1, task_id='t')()\n"
    root, report, _ = applied(
        tmp_path, airflow3, {f"dags/{name}.py": text.format(name) for name in "ab"}, "--no-measure"
    )
    assert [(change["codemod"], change["proof"]) for change in report["changes"]] == [("preload", "same")]
    assert "import airflow.sdk.definitions.decorators  # noqa" in (root / "dags/a.py").read_text()
