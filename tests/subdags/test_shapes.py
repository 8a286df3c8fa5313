import json

import pytest

from cases import rewrite, write_files
from cli.running import dagfix
from subdags.shapes import HELPER, ONLY_ON_1_10, SHAPES


@pytest.mark.parametrize("name", SHAPES)
def test_each_shape_migrates_by_default(tmp_path, name):
    result = rewrite(write_files(tmp_path, SHAPES[name]), ["subdags"])
    assert [(finding.outcome, finding.reason) for finding in result.findings if not finding.applied] == []
    assert "SubDagOperator" not in (tmp_path / "dags/orders.py").read_text()


def test_nothing_is_prepared_where_no_migration_would_follow(tmp_path):
    files = SHAPES["helper_for_every_dag"]
    code = files["dags/orders.py"].replace(
        "    return made", "    made.pickle_id = print(made.leaves[0].dag)\n    made.cli()\n    return made"
    )
    result = rewrite(write_files(tmp_path, files | {"dags/orders.py": code}), ["subdags"])
    assert ([finding.outcome for finding in result.findings], dict(result.changed)) == (["left"], {})


@pytest.mark.airflow
def test_airflow_builds_the_same_dags(tmp_path, airflow2):
    names = SHAPES.keys() - ONLY_ON_1_10
    files = {f"dags/{name}.py": SHAPES[name]["dags/orders.py"].replace("orders", name) for name in names}
    write_files(tmp_path, files | {"dags/team.py": HELPER})
    options = ("--select", "subdags", "--airflow", airflow2, "--no-measure", "--report", "out.json")
    done = dagfix(tmp_path, "apply", "dags", *options)
    report = json.loads((tmp_path / "out.json").read_text())
    assert (done.returncode, report["left"]) == (0, []), done.stderr
    assert report["proved"] >= 2 * len(names)
