import ast
import json

import pytest

from cases import load, rewrite, write_files
from cli.running import dagfix
from dagfix.analysis.airflow.ids import Ids
from subdags.shapes import FACTORY, HELPER, IMPORTS, ONLY_ON_1_10, PARENT, SHAPES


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


@pytest.mark.parametrize(
    ("name", "edits"),
    [
        (
            "subclass",
            {
                "name, **kwargs": 'name, region="us", **kwargs',
                "as dag:\n    Sec": "as dag:\n    dag.default_args = dict(region='eu')\n    Sec",
            },
        ),
        ("subclass", {'        dag_id = f"': '        if not name:\n            return\n        dag_id = f"'}),
        ("held_on_self", {"parent = parent\n": "parent = parent\n        parent = parent.lower()\n"}),
        ("held_on_self", {"        self.add_copy(": '        self.parent = "other"\n        self.add_copy('}),
        (
            "held_on_self",
            {"return self.dag\n": "return self.dag\n\nclass Idle(Loader):\n    def add_copy(self, command): ...\n"},
        ),
    ],
)
def test_a_preparation_that_would_change_the_child_is_not_made(tmp_path, name, edits):
    code = SHAPES[name]["dags/orders.py"]
    for old, new in edits.items():
        assert old in code
        code = code.replace(old, new)
    assert rewrite(write_files(tmp_path, {"dags/orders.py": code}), ["subdags"]).changed == {}


def test_a_parent_that_came_through_kwargs_reaches_the_group(tmp_path):
    code = SHAPES["parent_in_kwargs"]["dags/orders.py"].replace(
        'with DAG("orders", start_date=START, schedule=None) as dag:', 'dag = DAG("orders", start_date=START)\nif dag:'
    )
    rewrite(write_files(tmp_path, {"dags/orders.py": code}), ["subdags"])
    assert "with parent_dag, TaskGroup(" in (tmp_path / "dags/orders.py").read_text()


@pytest.mark.parametrize(
    "loop",
    [
        'for a, b in [("x", "1"), ("y", "2")]:',
        'for a, b in {"x": "1", "y": "2"}.items():',
    ],
)
def test_the_variables_of_one_loop_go_together_in_the_ids(tmp_path, loop):
    operator = f'{loop}\n        SubDagOperator(task_id=f"{{a}}_{{b}}", subdag=child(f"orders.{{a}}_{{b}}"))'
    code = IMPORTS + FACTORY + PARENT.format(operator=operator).partition(" >> ")[0] + "\n"
    project = load(write_files(tmp_path, {"dags/orders.py": code}))
    label = next(
        one.value
        for one in project.modules[tmp_path / "dags/orders.py"].nodes(ast.keyword)
        if "{a}" in ast.unparse(one)
    )
    assert project.fact(Ids).texts(label) == {"x_1", "y_2"}
