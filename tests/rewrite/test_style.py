"""The result passes the project's own tools, which are the real ones here, whether or not dagfix can call them."""

import os
import textwrap

import pytest

import project_checks
from cases import files_in, load, rewrite, write_files
from dagfix.project.source import Source
from dagfix.rewrite.style import Stylist
from trials import broken_tools

CODEMODS = ["sensors", "variables", "toplevel", "imports", "preload"]
PROJECT = {
    "dags/shop.py": '''
        """The shop."""

        from airflow import DAG
        from airflow.models import Variable
        from airflow.operators.bash import BashOperator
        from airflow.operators.python import PythonOperator
        from airflow.sensors.filesystem import FileSensor

        from lib.tables import load, notify

        with DAG("shop", schedule=None):
            FileSensor(task_id="orders", filepath="/data/orders.csv", timeout=7200)
            BashOperator(task_id="copy_it", bash_command="cp " + Variable.get("a-b"))
            PythonOperator(task_id="load", python_callable=load)
            notify()
    ''',
    "dags/lib/__init__.py": "",
    "dags/lib/tables.py": '''
        """Tables."""

        import json

        import numpy as np
        import pandas as pd
        from airflow.models import Variable
        from airflow.providers.slack.operators.slack_webhook import (
            SlackWebhookOperator,
        )

        REGION = Variable.get("region")


        def describe() -> str:
            """Describe it."""
            return json.dumps(REGION)


        def load() -> object:
            """Load it."""
            return pd.DataFrame(np.zeros(3)), describe(), REGION


        def notify() -> object:
            """Say so."""
            return SlackWebhookOperator(task_id="say", message="done")
    ''',
}
RUFF = """
    [project]
    requires-python = ">=3.12"
    [tool.ruff]
    src = ["dags"]
    [tool.ruff.lint]
    select = ["E", "F", "I", "UP", "RUF100", "PLC0415", "D103", "ANN"]
"""
CONFIGS = {
    "ruff": {"pyproject.toml": RUFF + "    [tool.ruff.format]\n    quote-style = 'double'\n"},
    "black and isort": {"pyproject.toml": "[tool.black]\n[tool.isort]\nprofile = 'black'\nsrc_paths = ['dags']\n"},
    "flake8": {"setup.cfg": "[flake8]\n"},
    "pylint": {".pylintrc": "[MESSAGES CONTROL]\ndisable=fixme\n"},
}
FILES = ["dags/shop.py", "dags/lib/tables.py"]


@pytest.fixture(params=["with tools", "without tools"])
def tools(request, tmp_path_factory, monkeypatch):
    if request.param == "without tools":
        monkeypatch.setenv("PATH", str(broken_tools(tmp_path_factory.mktemp("tools"))), prepend=os.pathsep)


def rewritten(root, files, target=(2, 8), select=CODEMODS):
    rewrite(write_files(root, files), select, target)
    return files_in(root)


@pytest.mark.parametrize("config", CONFIGS)
def test_no_tool_finds_anything_new(config, tools, tmp_path):
    before = project_checks.findings(write_files(tmp_path, PROJECT | CONFIGS[config]), FILES)
    assert not [found for found in before if found[2] in ("would change it", "I001")]
    after = rewritten(tmp_path, {})

    assert "def get_region" in after["dags/lib/tables.py"]
    assert "import airflow.providers.slack" in after["dags/shop.py"]
    assert project_checks.findings(tmp_path, FILES) - before == {}
    assert rewrite(tmp_path, CODEMODS, (2, 8)).changed == {}


def test_the_check_notices_a_result_that_ignores_the_settings(tmp_path):
    rewritten(tmp_path, PROJECT)
    found = project_checks.findings(write_files(tmp_path, CONFIGS["ruff"]), FILES)
    assert {"PLC0415", "UP033", "D103", "ANN201"} <= {said for _, _, said in found}


@pytest.mark.parametrize(
    ("config", "present", "absent"),
    [
        ({}, ["# noqa: F401 (the DAG", "lru_cache(maxsize=None)"], ["PLC0415", "pylint", "Compute the value"]),
        (CONFIGS["ruff"], ["as pd  # noqa: PLC0415", "@cache\n", "Compute the value"], ["pylint"]),
        (CONFIGS["pylint"], ["# pylint: disable=import-outside-toplevel\n", "disable=unused-import"], ["noqa"]),
        ({"ruff.toml": "lint.select = ['E9', 'RUF100']"}, ["# dagfix preload"], ["noqa"]),
        ({"ruff.toml": "lint.select = ['PL']\nlint.ignore = ['PLC0415']"}, [], ["noqa"]),
        ({"ruff.toml": "[lint]\nselect = ['PLC']\nper-file-ignores = {'**/lib/*' = ['PLC']}"}, [], ["noqa"]),
        ({"ruff.toml": "extend = 'base.toml'", "base.toml": "lint.select = ['PLC']"}, ["PLC0415"], []),
        ({"dags/lib/ruff.toml": "lint.select = ['PLC']"}, ["PLC0415"], []),
        ({"pyproject.toml": "[tool.pylint.'messages control']\ndisable = ['C', 'W0611']"}, [], ["pylint"]),
        (
            {"tox.ini": "\ufeff[flake8]\r\nmax-line-length = 200\r\nper-file-ignores =\r\n  dags/*.py: F401 # why\r\n"},
            [],
            ["noqa"],
        ),
        ({"pyproject.toml": "[tool.poetry.dependencies]\npython = '^3.10'"}, ["@cache\n"], []),
        ({"pyproject.toml": "[project]\nrequires-python = '>=3.8,<3.12'"}, ["lru_cache"], []),
    ],
)
def test_it_writes_for_the_rules_that_are_on(config, present, absent, tools, tmp_path):
    after = rewritten(tmp_path, PROJECT | config)
    text = "".join(after[name] for name in FILES)
    assert [part for part in present if part not in text] == []
    assert [part for part in absent if part in text] == []


@pytest.mark.parametrize(
    "config",
    [
        {"ruff.toml": "line-length = ["},
        {"ruff.toml": "line-length = 'long'\nlint = 3\nextend = 'ruff.toml'\nper-file-ignores = 1\nisort = []"},
        {"setup.cfg": "flake8]\n\0"},
        {".pylintrc": "[MAIN]\ndisable\n  more\nmax-line-length=%"},
        {".pre-commit-config.yaml": "repos: [{hooks: [{id: black, files: '(', args: 3}, 7]}, []]"},
    ],
)
def test_settings_that_make_no_sense_do_not_stop_it(config, tmp_path):
    assert "def get_region" in rewritten(tmp_path, PROJECT | config)["dags/lib/tables.py"]


def test_lines_that_no_change_touched_stay_in_a_file_that_the_formatter_rejects(tools, tmp_path):
    ugly = "X = { 'a':1 }\nimport sys,os\n"
    files = PROJECT | CONFIGS["black and isort"] | {"dags/shop.py": textwrap.dedent(PROJECT["dags/shop.py"]) + ugly}
    after = rewritten(tmp_path, files)["dags/shop.py"]
    assert after.endswith(ugly)
    assert 'mode="reschedule",\n' in after


def test_the_installed_ruff_is_asked_about_rules_that_dagfix_does_not_know(tmp_path):
    dag = 'from airflow import DAG\nfrom airflow.sensors.filesystem import FileSensor\n\nwith DAG("a"):\n'
    sensor = '    FileSensor(\n        task_id="a",\n        filepath="/a",\n        timeout=7200,\n    )\n'
    config = "[lint]\nselect = ['Q']\nflake8-quotes.inline-quotes = 'single'"
    assert "mode='reschedule'" in rewritten(tmp_path, {"dags/a.py": dag + sensor, "ruff.toml": config})["dags/a.py"]


def test_nothing_of_the_project_is_run(tmp_path, monkeypatch):
    root, mark = tmp_path / "project", tmp_path / "ran"
    code = f"open({str(mark)!r}, 'w')\n"
    files = {
        ".pylintrc": f"[MAIN]\ninit-hook={code}load-plugins=plugin\n",
        ".flake8": "[flake8]\n[flake8:local-plugins]\nextension = X = plugin:Check\npaths = .\n",
        **dict.fromkeys(["plugin.py", "sitecustomize.py", "click.py", "black.py", "isort.py"], code),
        "bin/black": f"#!/bin/sh\ntouch {mark}\n",
    }
    write_files(root, PROJECT | CONFIGS["black and isort"] | files)
    (root / "bin/black").chmod(0o755)
    monkeypatch.chdir(root)
    monkeypatch.setenv("PYTHONPATH", str(root))
    monkeypatch.setenv("PATH", f"bin{os.pathsep}{root / 'bin'}", prepend=os.pathsep)
    before = files_in(root)

    assert rewritten(root, {}).keys() == before.keys()
    assert not mark.exists()


def styled(root, before, after):
    """`~` stands for a name of 40 letters."""
    workspace, path = load(write_files(root, {"dags/a.py": ""})).workspace, root / "dags/a.py"
    old, new = (Source(path, text.replace("~", "n" * 40) + "\n") for text in (before, after))
    return Stylist(workspace, [], None).styled(old, new).text.replace("n" * 40, "~").removesuffix("\n")


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("f(~)", "f(~, k=~, j=1)", "f(\n    ~,\n    k=~,\n    j=1,\n)"),
        ("[f(~) for t in u]", "[f(~, ~) for t in u]", "[\n    f(\n        ~,\n        ~,\n    )\n    for t in u\n]"),
        ("def f(~): pass", "def f(~, *, a=~): pass", "def f(\n    ~,\n    *,\n    a=~,\n): pass"),
        ("x = ~", "x = ~ if a else ~", "x = (\n    ~\n    if a\n    else ~\n)"),
        ("f(~)  # noqa: X1", "f(~, ~, 1)  # noqa: X1", None),
        ("f(~, ~, old)", "f(~, ~, newer)", None),
        ("x = f(1)", "x = f('~~~')", None),
    ],
)
def test_long_lines_without_any_settings(before, after, expected, tmp_path):
    assert styled(tmp_path, before, after) == (expected or after)


def test_a_hook_sets_the_line_length(tmp_path):
    write_files(tmp_path, {".pre-commit-config.yaml": "repos: [{repo: x, hooks: [{id: black, args: [-l, '120']}]}]"})
    assert styled(tmp_path, "f(\n    ~, ~, ~\n)", "f(\n    ~, ~, 'a'\n)") == 'f(~, ~, "a")'
