import sys

import pytest

from cli.running import dagfix
from project.trees import lay_out, snapshot


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["check", "nowhere"], "nowhere does not exist"),
        (["check", "empty"], "no DAG files in empty"),
        (["apply", "env/site-packages/airflow"], "installed package"),
        (["apply", "dags", "--select", "import"], "unknown codemod 'import'; did you mean 'imports'?"),
        (["apply", "dags", "--select", ""], "names no codemod"),
        (["explain", "zzz"], "choose from "),
        (["check", "dags", "--target-version", "1.10"], "from 2.0 to 3.x"),
        (["apply", "dags", "-i"], "needs a terminal"),
        (["apply", "dags", "--airflow", sys.executable], "has no Airflow"),
        (["apply", "dags", "--airflow", "nowhere"], "neither a Python interpreter nor a version"),
        (["apply", "dags", "--airflow", "1.10"], "not supported"),
        (["apply", "dags", "--variables", "nowhere.json"], "nowhere.json cannot be read"),
        (["apply", "dags", "--connections", "nowhere.json"], "nowhere.json cannot be read"),
        (["apply", "dags", "--connections", "empty/notes.txt"], "not valid JSON"),
        (["apply", "dags", "--report", "report.pdf"], ".html, .md or .json"),
        (["measure", "dags"], "no Airflow was found; pass --airflow PYTHON"),
        (["compare", "nowhere", "dags", "--airflow", "2.11"], "neither a folder nor a git revision"),
        (["compare", "dags", "dags", "--no-verify", "--no-measure"], "nothing to compare"),
        (["compare", "dags", "dags", "--no-measure", "--fail-slower", "5"], "--fail-slower needs timing"),
        (["undo"], "nothing to undo"),
    ],
)
def test_one_line_names_the_cause(root, words, cause):
    before = snapshot(lay_out(root, {"empty/notes.txt": "", "env/site-packages/airflow/dag.py": ""}))
    done = dagfix(root, *words)
    assert (done.returncode, done.stdout, snapshot(root)) == (2, "", before)
    (line,) = done.stderr.splitlines()
    assert line.startswith("dagfix: error: ")
    assert cause in line


@pytest.mark.parametrize(
    "words", [("--variables", "values.json", "--report", "./values.json"), ("--report", "variables.json")]
)
def test_a_report_does_not_overwrite_what_the_run_reads(root, words):
    before = snapshot(lay_out(root, {words[-1]: '{"bucket": "prod"}'}))
    done = dagfix(root, "apply", "dags", "--dry-run", *words)
    assert (done.returncode, snapshot(root)) == (2, before)
    assert "dagfix reads that file" in done.stderr


def test_a_hard_link_is_not_parted_without_a_word(root, tmp_path):
    (tmp_path / "twin.py").hardlink_to(root / "dags/report.py")
    assert "No longer hard links" in dagfix(root, "apply", "dags", "--no-verify", "--no-measure").stderr
