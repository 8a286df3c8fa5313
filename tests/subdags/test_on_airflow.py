"""What end states alone do not show: order, other runs, and that the results load."""

import subprocess

import pytest

from cases import CASES, FOLDER, rewrite, write_files
from subdags.conftest import environment
from subdags.random_dags import HEAD, OUTCOMES

pytestmark = pytest.mark.airflow

SHOP = (
    HEAD
    + """

def work(parent_id):
    with DAG(f"{parent_id}.work", start_date=START, schedule=None) as dag:
        step("quick", dag, "all_success")
        step("slow_1", dag, "all_success") >> step("slow_2", dag, "all_success") >> step("slow_3", dag, "all_success")
    return dag


with DAG("cleans_up", start_date=START, schedule=None) as dag:
    operator = SubDagOperator(task_id="work", subdag=work("cleans_up"))
    operator >> step("report", dag, "all_success") >> step("clean_up", dag, "all_done")

with DAG("in_order", start_date=START, schedule=None, catchup=False) as dag:
    SubDagOperator(task_id="work", subdag=work("in_order"), depends_on_past=True)
"""
)


@pytest.fixture(scope="module")
def runs(tmp_path_factory, schedule):
    root = write_files(tmp_path_factory.mktemp("shop"), {"dags/outcomes.py": OUTCOMES, "dags/shop.py": SHOP})
    assert [finding.outcome for finding in rewrite(root, ["subdags"]).findings] == ["fixed"]
    outcomes = [{}, {"slow_3": "fail"}, {}]
    return schedule(root / "dags", [("cleans_up", {"quick": "fail"}), *(("in_order", given) for given in outcomes)])


def test_a_clean_up_waits_for_the_tasks_still_at_work(runs):
    order = runs[0]["order"]
    assert "report" not in order
    assert order.index("slow_3") < order.index("clean_up")


def test_depends_on_past_holds_back_the_whole_group(runs):
    assert [run["state"] for run in runs[1:]] == ["success", "failed", "running"]
    assert runs[3]["order"] == []


LOAD = """
import runpy, sys
from pathlib import Path

for folder in sys.argv[1:]:
    sys.path.insert(0, folder)
    known = set(sys.modules)
    for file in Path(folder).glob("*.py"):
        runpy.run_path(str(file))
    for name in set(sys.modules) - known:
        if folder in repr(sys.modules[name]):
            del sys.modules[name]
    sys.path.remove(folder)
"""


@pytest.mark.parametrize("major", [2, 3])
def test_every_result_loads(major, request, tmp_path):
    own = [case for case in CASES if case.folder.parent == FOLDER / "subdags" and case.expected.name == "after"]
    folders = [case.expected / "dags" for case in own if case.target[0] == major]
    command = [request.getfixturevalue(f"airflow{major}"), "-B", "-c", LOAD, *folders]
    done = subprocess.run(command, env=environment(tmp_path), capture_output=True, text=True)
    assert folders
    assert done.returncode == 0, done.stderr[-3000:]
