"""Nothing is written if a file that a change relied on is edited during the run."""

import pytest

from cli.running import PROJECT, REPORT
from dagfix.errors import DagfixError
from dagfix.evidence.environment.airflows import find_airflow
from dagfix.evidence.options import EvidenceOptions
from dagfix.project.load_workspace import load_workspace
from dagfix.rewrite.engine.outcome import accept_safe
from dagfix.workflows.apply import Proving, make_plan, save
from dagfix.workflows.rewriting import Rewriter
from dagfix_codemods import CODEMODS
from project.trees import lay_out, snapshot

EMPTY = 'from airflow import DAG\n{}\ndag = DAG("{}", schedule=None)\n'
FILES = PROJECT | {
    "dags/report.py": REPORT.replace("from airflow import", "import row_count\nfrom airflow import"),
    "dags/row_count.py": "import os\nprint(open(os.path.dirname(__file__) + '/rows.txt').read())\n",
    "dags/rows.txt": "1",
    "dags/apart.py": EMPTY.format("", "apart"),
    "README.md": "",
}


def planned(root, proving=None):
    def reopen():
        return load_workspace([root / "dags"])

    plan = make_plan(Rewriter(reopen(), CODEMODS), accept_safe, proving)
    assert reopen() == plan.rewriter.workspace, "or every run would make its rewrite twice"
    return lambda: save(plan, reopen)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("dags/row_count.py", "ROWS = 2\n"),
        ("dags/row_count.py", None),
        ("dags/apart.py", EMPTY.format("from report import pd", "apart")),
        ("dags/new.py", EMPTY.format("from report import pd", "new")),
        ("scripts/tool.py", "from dags.report import pd\nprint(pd)\n"),
        ("pyproject.toml", '[tool.dagfix]\nexclude = ["dags/wait.py"]\n'),
    ],
)
def test_an_edit_that_matters_stops_the_run(tmp_path, name, text):
    write = planned(lay_out(tmp_path, FILES))
    (tmp_path / name).unlink() if text is None else lay_out(tmp_path, {name: text})
    before = snapshot(tmp_path)
    with pytest.raises(DagfixError, match=f"({name}|configuration) was edited while dagfix ran; no file was changed"):
        write()
    assert snapshot(tmp_path) == before


def test_other_edits_do_not(tmp_path):
    write = planned(lay_out(tmp_path, FILES))
    lay_out(tmp_path, {"README.md": "Hello", "dags/apart.py": EMPTY.format("", "renamed")})
    write()
    assert "reschedule" in (tmp_path / "dags/wait.py").read_text()


@pytest.mark.airflow
def test_nor_may_a_data_file_that_the_proof_read_be_edited(tmp_path, airflow2):
    lay_out(tmp_path, FILES)
    write = planned(tmp_path, Proving(find_airflow(str(airflow2), tmp_path), EvidenceOptions(measure=False)))
    lay_out(tmp_path, {"dags/rows.txt": "2"})
    with pytest.raises(DagfixError, match=r"^dags/rows\.txt was edited"):
        write()
