import re

import pytest

from cli.running import QUICKLY, REPORT, WAIT, Terminal, dagfix
from dagfix.rewrite.disk.lock import locked
from project.trees import commit_all, git, lay_out, snapshot

FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "latin": lambda text: f"# coding: latin-1\n{text}# caf\xe9\n".encode("latin-1"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "two spaces": lambda text: text.replace("    ", "  ").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "form feed": lambda text: text.replace("\nwith DAG", "\n\f\nwith DAG").encode(),
    "\u65e5\u672c [red]": lambda text: text.replace("One row", "\u65e5\u672c \U0001f680").encode(),
}


def test_files_keep_their_form_and_the_patch_is_what_apply_writes(root):
    lay_out(root, {f"dags/{name}.py": form(REPORT) for name, form in FORMS.items()})
    commit_all(root)
    before = snapshot(root)
    patch = dagfix(root, "apply", "dags", "--dry-run", text=False).stdout
    assert snapshot(root) == before
    assert not (root / ".dagfix").exists()

    assert dagfix(root, "apply", "dags", *QUICKLY).returncode == 0
    after = snapshot(root)
    plain = after["dags/report.py"].decode()
    assert "def total():\n    import pandas as pd\n" in plain
    assert {name: after[f"dags/{name}.py"] for name in FORMS} == {name: form(plain) for name, form in FORMS.items()}

    assert dagfix(root / "dags", "undo").returncode == 0
    assert snapshot(root) == before
    git(root, "apply", input=patch)
    assert snapshot(root) == after


def test_the_summary_says_what_changed_and_what_comes_next(root):
    done = dagfix(root, "apply", "dags", *QUICKLY)
    assert done.stdout == ""
    assert "Fixed 3 findings in 2 files" in done.stderr
    assert "worker slots of 2 waiting tasks" in done.stderr
    assert "dagfix undo" in done.stderr
    assert "Nothing to fix" in dagfix(root, "apply", "dags", *QUICKLY).stderr


def test_the_suggested_command_loads_the_files_in_the_same_way(root):
    lay_out(root, {"c.json": "{}"})
    options = "--airflow 2.11 --requirements requirements.txt --connections c.json --allow-network"
    assert f"dagfix apply dags {options}" in dagfix(root, "apply", "dags", "--dry-run", *options.split()).stderr


def test_only_the_named_file_changes(root):
    dagfix(root, "apply", "dags/report.py", *QUICKLY)
    assert (root / "dags/report.py").read_text() != REPORT
    assert (root / "dags/wait.py").read_text() == WAIT


def test_unreadable_files_are_named_and_the_rest_is_done(root):
    files = {"dags/two.py": "print 'x'", "dags/deep.py": "x = " + "(" * 5000, "dags/blob.py": b"\0", "old/x.py": "("}
    lay_out(root, files)
    done = dagfix(root, "apply", "dags", *QUICKLY)
    assert done.returncode == 1
    assert all(name in done.stderr for name in files)
    assert (root / "dags/report.py").read_text() != REPORT
    assert dagfix(root, "check", "dags/report.py").returncode == 0


def test_long_chains_and_generated_files_are_real_use(root):
    tasks = "".join(
        f'    t{n} = PythonOperator(\n        task_id="t{n}",\n        python_callable=total,\n    )\n'
        for n in range(5000)
    )
    chain = " >> ".join(f"t{n}" for n in range(1000))
    lay_out(root, {"dags/report.py": f"{REPORT}{tasks}    {chain}\n"})
    assert dagfix(root, "apply", "dags", *QUICKLY).returncode == 0
    assert "    import pandas as pd\n" in (root / "dags/report.py").read_text()


def test_a_second_apply_is_refused(root):
    before = snapshot(root)
    with locked(root):
        done = dagfix(root, "apply", "dags", *QUICKLY)
        assert dagfix(root, "apply", "dags", "--dry-run").returncode == 0
    assert (done.returncode, snapshot(root)) == (2, before)
    assert "another dagfix" in done.stderr


def test_undo_leaves_a_later_edit(root):
    dagfix(root, "apply", "dags", *QUICKLY)
    (root / "dags/wait.py").write_text("# mine")
    done = dagfix(root, "undo")
    assert done.returncode == 1
    assert "edited since: dags/wait.py" in done.stderr
    assert ((root / "dags/report.py").read_text(), (root / "dags/wait.py").read_text()) == (REPORT, "# mine")


def test_undo_works_from_where_apply_was_run(tmp_path):
    lay_out(tmp_path, {"pipelines/report.py": REPORT}, marked=False)
    dagfix(tmp_path, "apply", "pipelines", *QUICKLY)
    assert dagfix(tmp_path, "undo").returncode == 0
    assert (tmp_path / "pipelines/report.py").read_text() == REPORT


@pytest.mark.parametrize(("extra", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_a_coloured_diff_in_which_code_stays_text(root, extra, coloured):
    lay_out(root, {"dags/report.py": REPORT.replace("One row", "[bold]\x1b[2J")})
    terminal = Terminal(root, "apply", "dags", "--dry-run", **extra)
    assert terminal.finish() == 0
    assert "-import pandas as pd" in terminal.screen()
    assert r"# [bold]\x1b[2J" in terminal.screen()
    assert bool(re.search(rb"\x1b\[(\d;)?3\dm", terminal.output)) == coloured
