import json
import os
import subprocess

import pytest

from cases import rewrite
from dagfix.project.load_workspace import load_workspace
from project.trees import DAG, lay_out, names

FILES = {
    f"dags/{name}": DAG
    for name in (
        *("a.py", "a_test.py", "keep_test.py", "lib/b.py", "library.py", "team/lib/c.py"),
        *("team/d.py", "team/old/e.py", "team/f.py", "f.py"),
    )
} | {"dags/plain.py": "x = 1", "dags/words.py": "# AIRFLOW Dag", "dags/assets.py": "from airflow.sdk import asset"}
IGNORE_FILES = [
    {"dags/.airflowignore": "lib  # helpers\n\n_test\\.py$\n"},
    {"dags/.airflowignore": "*_test.py\r\n!keep_test.py\r\nlib/\r\n"},
    {"dags/.airflowignore": "/lib\nteam/old/*\n/\n"},
    {"dags/.airflowignore": "^a\\.py\n**/old\n", "dags/team/.airflowignore": "f.py\n^d.py\n"},
    {"dags/.airflowignore": "team\n!team/d.py\n"},
]
LIST_FILES = """
import json, sys
from airflow.utils.file import list_py_file_paths
print(json.dumps([list_py_file_paths(folder, safe_mode=True) for folder in sys.argv[1:]]))
"""


HELPERS = ("io.py", "a.py", "c++.py", "lib/[x] (1).py")
NAMESAKES = ("reports/ipython_daily.py", "jobs/pyspark.py", "jobs/io.py", "io_py/b.py", "team/lib/[x] (1).py")


def with_helpers_listed(root, target):
    lay_out(root, {f"dags/{name}": "# airflow dag" for name in HELPERS})
    lay_out(root, {f"dags/{name}": "from airflow import DAG\nDAG('a')" for name in NAMESAKES})
    rewrite(root, ["ignore"], target, unsafe=True)
    return root


def parsed(root, target=None):
    workspace = load_workspace([root / "dags"], target_version=target)
    return names(workspace, workspace.parsed_by_airflow)


@pytest.mark.airflow
@pytest.mark.parametrize(("airflow", "target"), [("airflow2", (2, 11)), ("airflow3", (3, 3))])
def test_the_same_files_as_airflow(tmp_path, request, airflow, target):
    roots = [lay_out(tmp_path / str(number), FILES | ignore) for number, ignore in enumerate(IGNORE_FILES)]
    roots += [with_helpers_listed(tmp_path / f"for{minor}", (2, minor)) for minor in (2, 11)]
    environment = {"PATH": os.defpath, "AIRFLOW_HOME": str(tmp_path / "home"), "AIRFLOW__CORE__LOAD_EXAMPLES": "False"}
    command = [request.getfixturevalue(airflow), "-c", LIST_FILES, *(root / "dags" for root in roots)]
    listed = subprocess.run(command, env=environment, capture_output=True, check=True).stdout.splitlines()[-1]
    for root, paths in zip(roots, json.loads(listed), strict=True):
        assert parsed(root, target) == sorted(os.path.relpath(path, root) for path in paths)


@pytest.mark.parametrize(
    ("extra", "target", "ignored"),
    [
        ({}, (2, 10), False),
        ({}, (3, 0), True),
        ({}, None, True),
        ({"airflow.cfg": "[core]\ndag_ignore_file_syntax = glob\n"}, (2, 10), True),
        ({"docker-compose.yml": "  AIRFLOW__CORE__DAG_IGNORE_FILE_SYNTAX: 'regexp'\n"}, (3, 0), False),
    ],
)
def test_the_syntax_follows_the_version_and_the_deployment(tmp_path, extra, target, ignored):
    lay_out(tmp_path, {"dags/a_test.py": DAG, "dags/.airflowignore": "*_test.py"} | extra)
    assert parsed(tmp_path, target) == ([] if ignored else ["dags/a_test.py"])


def test_safe_mode_can_be_off(tmp_path):
    lay_out(tmp_path, {"dags/a.py": "import factory", "Dockerfile": "ENV AIRFLOW__CORE__DAG_DISCOVERY_SAFE_MODE=False"})
    assert parsed(tmp_path) == ["dags/a.py"]


@pytest.mark.parametrize(
    ("written_for", "read_by"), [((2, 0), (2, 2)), (None, (2, 1)), ((2, 2), (2, 9)), ((2, 9), (3, 1))]
)
def test_written_lines_hide_their_file_and_no_other(tmp_path, written_for, read_by):
    assert parsed(with_helpers_listed(tmp_path, written_for), read_by) == sorted(f"dags/{name}" for name in NAMESAKES)


def test_before_2_3_a_name_at_the_top_is_searched_with_a_dot_in_front(tmp_path):
    lay_out(tmp_path, {"dags/a.py": DAG, "dags/lib/b.py": DAG, "dags/.airflowignore": "^a\\.py$\n^lib/b\\.py$"})
    assert (parsed(tmp_path, (2, 2)), parsed(tmp_path, (2, 3))) == (["dags/a.py"], [])
