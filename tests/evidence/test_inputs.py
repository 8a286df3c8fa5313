"""Interpreters, requirements, Connections, revisions and Airflow's options, as users give them."""

import json
import subprocess
import sys
import venv

import pytest

from dagfix.errors import DagfixError
from dagfix.evidence.environment.airflows import find_airflow
from dagfix.evidence.environment.configured import AirflowOptions
from dagfix.evidence.results import Configured
from dagfix.evidence.sandbox.secrets import read_connections
from dagfix.project.load_workspace import load_workspace
from dagfix.workflows.revisions import checked_out
from evidence.projects import dag_file, write


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ("bare", "has no Airflow"),
        ("missing/python", "neither a Python interpreter nor a version"),
        ("true", "did not run as Python"),
    ],
)
def test_an_unusable_airflow_is_named(tmp_path, monkeypatch, choice, message):
    monkeypatch.chdir(tmp_path)
    venv.create(tmp_path / "bare", symlinks=True)
    with pytest.raises(DagfixError, match=message):
        find_airflow(choice, tmp_path)


@pytest.mark.airflow
def test_the_active_environment_comes_before_the_projects(airflow2, airflow3, tmp_path, monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "none"))
    assert find_airflow(None, tmp_path) is None
    (tmp_path / ".venv").symlink_to(airflow2.parent.parent)
    assert find_airflow(None, tmp_path).release == (2, 11)
    monkeypatch.setenv("VIRTUAL_ENV", str(airflow3.parent.parent))
    found = find_airflow(None, tmp_path)
    assert found.release[0] == 3
    assert any((folder / "airflow").is_dir() for folder in found.site_packages)


FIELDS = {"conn_type": "postgres", "host": "h", "port": 5, "extra": '{"a": 1}'}


@pytest.mark.parametrize(
    ("name", "text", "wanted"),
    [
        ("c.json", json.dumps({"db": {**FIELDS, "login": None, "description": ""}}), FIELDS),
        ("c.yaml", "db:\n  conn_type: postgres\n  host: h\n  port: '5'\n  extra_dejson: {a: 1}\n", FIELDS),
        ("c.env", f"db={json.dumps(FIELDS)}\n", FIELDS),
        ("c.env", "db=postgres://h:5?a=1\n", {"uri": "postgres://h:5?a=1"}),
    ],
)
def test_connections_in_each_export_format(tmp_path, name, text, wanted):
    assert read_connections(write(tmp_path, {name: text}) / name) == {"db": wanted}


def test_a_bad_connection_is_named_but_not_quoted(tmp_path):
    with pytest.raises(DagfixError, match="the Connection db") as caught:
        read_connections(write(tmp_path, {"c.json": '{"db": "hunter2"}'}) / "c.json")
    assert "hunter2" not in str(caught.value)


def test_a_revision_is_checked_out_beside_the_working_tree(tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        return subprocess.run(["git", *identity, *arguments], cwd=tmp_path, check=True, capture_output=True).stdout

    write(tmp_path, {"dags/a.py": "old", "lib.py": "old", ".gitattributes": "lib.py export-ignore"})
    git("init")
    git("add", ".")
    git("commit", "-m", "first")
    write(tmp_path, {"dags/a.py": "new", "fresh/b.py": ""})
    git("add", "dags")
    status = git("status", "--porcelain")
    with checked_out("HEAD", tmp_path / "dags") as old:
        assert [(old / name).read_text() for name in ("a.py", "../lib.py")] == ["old", "old"]
    assert (old.exists(), git("status", "--porcelain")) == (False, status)
    for revision, new, message in [("nope", "dags", "neither a folder nor"), ("HEAD", "fresh", "is not in HEAD")]:
        with pytest.raises(DagfixError, match=message), checked_out(revision, tmp_path / new):
            pass


def test_intervals_come_from_the_project_and_nothing_else_does(tmp_path):
    config = "[core]\nsql_alchemy_conn = postgres://real\n[scheduler]\nmin_file_process_interval = 120\n"
    write(tmp_path, {"dags/a.py": dag_file(), "config/airflow.cfg": config})
    options = AirflowOptions(load_workspace([tmp_path / "dags"]), (2, 11))
    assert options.parse_interval == Configured(120, "[scheduler] min_file_process_interval", "config/airflow.cfg")
    assert options.list_interval == Configured(300, "[scheduler] dag_dir_list_interval")
    assert "real" not in str(options.for_the_probe())
