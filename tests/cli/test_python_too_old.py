"""A project whose syntax is newer than the Python that runs dagfix."""

import shlex
import sys
from pathlib import Path

import pytest

from cli.running import PROJECT, dagfix
from dagfix.project.newer_syntax import python_needed
from evidence.projects import write

on_3_11 = pytest.mark.skipif(sys.version_info >= (3, 12), reason="this Python reads them")


@on_3_11
@pytest.mark.parametrize("text", ['f"{a["b"]}"', "type A = int", "def f[T](a: T): ...", "f'{\"\\n\".join(a)}'"])
def test_newer_syntax_is_known(text):
    assert python_needed(text) == (3, 12)


@pytest.mark.parametrize("text", ["def f(:", "print 'a'", 'f"C:\\Users\\{name}"', "f(a=1, 2)", 'f"{a"'])
def test_a_broken_file_needs_no_other_python(text):
    assert python_needed(text) is None


@on_3_11
@pytest.mark.parametrize("words", [("check", "dags"), ("apply", "dags", "--dry-run", "--env", "TOKEN=hunter2")])
def test_it_is_said_first_with_the_command_that_cures_it(tmp_path, words):
    done = dagfix(write(tmp_path, PROJECT | {"dags/new.py": "type Dag = 'airflow.DAG'\n"}), *words)
    first, cure, *_ = done.stderr.splitlines()
    assert first.startswith("This project uses the syntax of Python 3.12")
    source = str(Path(__file__).parents[2])
    expected = ["--python", "3.12", "--from", source, "dagfix", *(word.replace("hunter2", "...") for word in words)]
    assert shlex.split(cure)[-len(expected) :] == expected
