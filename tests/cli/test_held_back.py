"""With the proof on, `apply` writes only what is proved, unless the user says otherwise."""

import json

import pytest

from cli.running import REPORT, WAIT, Terminal, dagfix
from project.trees import lay_out

pytestmark = pytest.mark.airflow

NEEDS_A_PACKAGE = "import no_such_package\n" + WAIT.replace('"wait"', '"other"')
PROVE = ("apply", "dags", "--no-measure", "--select", "sensors", "--airflow")


@pytest.fixture
def root(root):
    return lay_out(root, {"dags/other.py": NEEDS_A_PACKAGE})


def test_what_is_not_proved_is_held_back_with_cause_and_cure(root, airflow2):
    done = dagfix(root, *PROVE, airflow2, *(f"--report=out.{ending}" for ending in ("json", "md", "html")))
    report = json.loads((root / "out.json").read_text())

    assert done.returncode == 1
    assert (root / "dags/other.py").read_text() == NEEDS_A_PACKAGE
    assert (root / "dags/wait.py").read_text().count("reschedule") == 2
    assert [(change["path"], change["proof"]) for change in report["changes"]] == [("dags/wait.py", "same")] * 2
    assert [change["path"] for change in report["held_back"]] == ["dags/other.py"] * 2
    assert (report["proved"], report["found"], report["left"]) == (2, 4, [])
    assert report["held_back"][0]["cause"].startswith("dags/other.py: it loads on neither side: ModuleNotFoundError")
    assert "no_such_package" in report["held_back"][0]["cure"]
    assert done.stderr.index("2 of 4 changes proved; 2 held back.") < done.stderr.index("Fixed 2 findings")
    assert "dags/other.py:6 sensors: Give" in done.stderr
    assert "--allow-unproved" in done.stderr
    assert (root / "out.md").read_text().startswith("## 2 of 4 changes proved")
    assert "<h1>2 of 4 changes proved" in (root / "out.html").read_text()
    assert "Held back" in (root / "out.html").read_text()


def test_the_flag_writes_it_and_the_exit_code_still_says_so(root, airflow2):
    done = dagfix(root, *PROVE, airflow2, "--allow-unproved", "--report", "out.json")
    report = json.loads((root / "out.json").read_text())
    assert (root / "dags/other.py").read_text().count("reschedule") == 2
    assert [change["proof"] for change in report["changes"]] == ["unproved", "unproved", "same", "same"]
    assert (done.returncode, report["held_back"]) == (1, [])
    assert "2 of 4 changes proved; 2 written unproved." in done.stderr


def test_the_prompt_asks_once_for_each_cause(root, airflow2):
    third = NEEDS_A_PACKAGE.replace("no_such_package", "nor_this_one")
    lay_out(root, {"dags/third.py": third})
    terminal = Terminal(root, *PROVE, str(airflow2), "-i")
    terminal.wait_for_question()
    terminal.child.send("A")
    for key in "yn":
        terminal.child.expect(rb"Write unproved \[")
        terminal.child.waitnoecho()
        terminal.child.send(key)
    assert terminal.finish() == 1
    assert "reschedule" in (root / "dags/other.py").read_text()
    assert (root / "dags/third.py").read_text() == third
    assert (root / "dags/report.py").read_text() == REPORT
