"""On a real pseudo-terminal. The questions come in this order: two sensors in wait.py, then the import in report.py."""

import json

import pytest

from cases import FOLDER as CASES_FOLDER
from cases import files_in
from cli.running import QUICKLY, REPORT, Terminal, dagfix
from project.trees import lay_out, snapshot

pytestmark = pytest.mark.slow

CTRL_C = "\x03"


def interactively(root, *words):
    return Terminal(root, "apply", "dags", "-i", *QUICKLY, *words)


def fixed(root):
    return (root / "dags/wait.py").read_text().count("reschedule"), (root / "dags/report.py").read_text() != REPORT


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("yny", (1, True)),
        ("an", (2, False)),
        ("dy", (0, True)),
        ("An", (2, False)),
        ("yq", (1, False)),
        ("yknyy", (1, True)),
        ("nnkkyyn", (2, False)),
        ("jyny", (2, False)),
        ("jAyq", (1, True)),
        ("pynn", (1, False)),
        (["x", "\x1b[A", "q"], (0, False)),
    ],
)
def test_keys(root, keys, expected):
    assert interactively(root).answer(keys) == 0
    assert fixed(root) == expected


def test_a_question_shows_the_change_on_top_of_those_accepted(root):
    terminal = interactively(root)
    terminal.answer("?yq")
    _, first, second = terminal.screen().split("\nsensors ")
    assert first.startswith("1 of 3")
    assert "Gain:" in first
    assert "never ask again" in first
    assert second.startswith("2 of 3")
    assert [line for line in second.splitlines() if line.startswith(" ") and "timeout" in line]


def test_a_suppressed_change_is_not_offered_again(root):
    interactively(root).answer("sns")
    assert "# dagfix: ignore[imports]" in (root / "dags/report.py").read_text()
    assert [line.split(":")[:2] for line in dagfix(root, "check", "dags").stdout.splitlines()] == [
        ["dags/wait.py", "6"]
    ]


def test_a_change_with_a_caveat_needs_its_own_yes(root):
    lay_out(root, {f"dags/{name}.py": '"""Helpers for Airflow DAGs."""\n' for name in ("one", "two")})
    terminal = interactively(root, "--select", "ignore")
    assert terminal.answer("An") == 0
    assert terminal.screen().count("Caveat:") == 2


def test_ctrl_c_writes_nothing(root):
    before = snapshot(root)
    assert interactively(root).answer(["y", CTRL_C]) == 130
    assert snapshot(root) == before
    assert not (root / ".dagfix").exists()


def test_a_file_edited_during_the_questions_is_not_overwritten(root):
    terminal = interactively(root, "--select", "imports")
    terminal.wait_for_question()
    (root / "dags/report.py").write_text("# mine")
    terminal.child.send("y")
    assert terminal.finish() == 2
    assert (root / "dags/report.py").read_text() == "# mine"


def test_a_no_is_reported_as_declined(root):
    terminal = interactively(root, "--report", "out.json")
    terminal.answer("nyq")
    left = json.loads((root / "out.json").read_text())["left"]
    assert [(each["codemod"], each["declined"]) for each in left] == [("imports", False), ("sensors", True)]
    assert "Declined: 1 (sensors 1)" in terminal.screen()


def test_a_new_helper_is_folded_until_the_pager_shows_it(tmp_path):
    root = lay_out(tmp_path, files_in(CASES_FOLDER / "subdags/example/before"))
    terminal = Terminal(
        root, "apply", "dags", "-i", "--select", "subdags", "--target-version", "2.11", *QUICKLY, PAGER="cat > paged"
    )
    terminal.answer("Pq")
    assert "lines in a new file; P shows them" in terminal.screen()
    assert "+class " not in terminal.screen()
    assert "task_group_helpers.py (new file)" in (root / "paged").read_text()
