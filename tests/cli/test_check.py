import json
import re

from cli.running import QUICKLY, REPORT, dagfix
from project.trees import lay_out, snapshot


def test_it_fails_until_the_fixes_are_made(root):
    before = snapshot(root)
    done = dagfix(root, "check", "dags")
    places = re.findall(r"^(\S+):\d+: (\w+) \[fixable\]", done.stdout, re.MULTILINE)
    assert places == [("dags/report.py:1", "imports"), ("dags/wait.py:5", "sensors"), ("dags/wait.py:6", "sensors")]
    assert "Airflow 2.11, from requirements.txt" in done.stderr
    assert done.returncode == 1
    assert snapshot(root) == before
    assert not (root / ".dagfix").exists()
    dagfix(root, "apply", "dags", *QUICKLY)
    assert dagfix(root, "check", "dags").returncode == 0


def test_it_runs_nothing_of_the_project(root):
    marker = root / "ran"
    lay_out(root, {"dags/report.py": f"open({str(marker)!r}, 'w')\n{REPORT}", "dagfix.toml": 'airflow = ".venv"'})
    lay_out(root, {".venv/bin/python": f"#!/bin/sh\n: > '{marker}'\n", ".venv/pyvenv.cfg": ""})
    (root / ".venv/bin/python").chmod(0o755)
    assert dagfix(root, "check", "dags").returncode == 1
    assert dagfix(root, "apply", "dags", "--dry-run").stdout
    assert not marker.exists()


def codemods_found(root, *words):
    findings = json.loads(dagfix(root, "check", "dags", "--format", "json", *words).stdout)["findings"]
    return sorted({finding["codemod"] for finding in findings})


def test_select_and_ignore(root):
    assert codemods_found(root, "--select", "imports,variables") == ["imports"]
    assert codemods_found(root, "--ignore", "imports") == ["sensors"]
    lay_out(root, {"pyproject.toml": '[tool.dagfix]\nignore = ["sensors"]'})
    assert codemods_found(root) == ["imports"]
    assert codemods_found(root, "--select", "sensors") == ["sensors"]
    lay_out(root, {"pyproject.toml": '[tool.dagfix]\nexclude = ["dags/report.py"]'})
    assert codemods_found(root) == ["sensors"]


def test_json(root):
    document = json.loads(dagfix(root / "dags", "check", "report.py", "--format", "json").stdout)
    (finding,) = document["findings"]
    expected = {"codemod": "imports", "path": "dags/report.py", "line": 1, "outcome": "fixed", "reason": None}
    assert document["schema"] == 1
    assert expected.items() <= finding.items()
    assert "pandas" in finding["message"]


def test_github_and_sarif_paths_start_at_the_repository(tmp_path):
    files = {"team/dagfix.toml": "", "team/dags/a, 50%.py": REPORT, "team/dags/old.py": "print 'x'"}
    project = lay_out(tmp_path, files) / "team"
    error, warning = dagfix(project, "check", "dags", "--format", "github").stdout.splitlines()
    assert error.startswith("::error file=team/dags/old.py,line=1,")
    assert re.match(r"::warning file=team/dags/a%2C 50%25\.py,line=1,col=\d+,title=dagfix imports::.*pandas", warning)

    sarif = json.loads(dagfix(project, "check", "dags", "--format", "sarif").stdout)
    (run,) = sarif["runs"]
    (result,) = run["results"]
    rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
    location = result["locations"][0]["physicalLocation"]
    assert (sarif["version"], result["ruleId"], rule["id"]) == ("2.1.0", "imports", "imports")
    assert (location["artifactLocation"]["uri"], location["region"]["startLine"]) == ("team/dags/a%2C%2050%25.py", 1)
    assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))
    assert "Python 2" in run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]
