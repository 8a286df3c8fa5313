"""Help, explain, completion and the docs."""

import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from cli.running import dagfix
from dagfix.cli.main import dagfix as commands
from dagfix.evidence.environment.airflows import airflow_of
from dagfix.evidence.options import EvidenceOptions
from dagfix.project.load_workspace import load_workspace
from dagfix.project.settings import Settings
from dagfix.rewrite.engine.codemod import Codemod
from dagfix.rewrite.engine.outcome import accept_all
from dagfix.workflows.apply import Proving, make_plan
from dagfix.workflows.rewriting import Rewriter
from dagfix_codemods import CODEMODS, UPGRADE_CODEMODS
from project.trees import lay_out

REPOSITORY = Path(__file__).parents[2]


def test_help_imports_nothing_heavy(tmp_path):
    done = dagfix(tmp_path, "apply", "--help", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert imported.isdisjoint({"libcst", "rich", "jinja2", "dagfix_codemods"})
    assert "Examples:" in done.stdout


def test_version(tmp_path):
    assert dagfix(tmp_path, "--version").stdout == f"dagfix {version('dagfix')}\n"


def test_completion(tmp_path):
    assert "_DAGFIX_COMPLETE" in dagfix(tmp_path, "completion", "zsh").stdout
    typed = {"COMP_WORDS": "dagfix check --select imports,sen", "COMP_CWORD": "3"}
    assert dagfix(tmp_path, _DAGFIX_COMPLETE="bash_complete", **typed).stdout == "plain,imports,sensors\n"


def test_explain_lists_the_codemods_and_prints_their_docs_pages(tmp_path):
    assert re.findall(r"^(\w+)  ", dagfix(tmp_path, "explain").stdout, re.MULTILINE) == [
        c.name for c in (*CODEMODS, *UPGRADE_CODEMODS)
    ]
    page = dagfix(tmp_path, "explain", "sensors").stdout
    assert "```diff\n" in page
    assert (REPOSITORY / "docs/codemods/sensors.md").read_text().endswith(page)


def test_the_generated_docs_are_up_to_date():
    done = subprocess.run([sys.executable, REPOSITORY / "scripts/generate_docs.py", "--check"], capture_output=True)
    assert done.returncode == 0, done.stderr


def test_every_option_and_setting_is_documented():
    page = (REPOSITORY / "docs/commands.md").read_text()
    options = {name for command in commands.commands.values() for option in command.params for name in option.opts}
    assert [name for name in sorted(options) if name.startswith("--") and f"`{name}" not in page] == []
    page = (REPOSITORY / "docs/configuration.md").read_text()
    assert [name for name in vars(Settings()) if f"`{name.replace('_', '-')}`" not in page] == []


def test_every_link_in_the_docs_leads_somewhere():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {"", *(re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles)}

    pages = [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/**/*.md")]
    links = [
        (page, *link.partition("#")[::2]) for page in pages for link in re.findall(r"\]\(([^):]+)\)", page.read_text())
    ]
    targets = [(page.parent / path if path else page, anchor) for page, path, anchor in links]
    assert [
        (path.name, anchor) for path, anchor in targets if not path.exists() or (anchor and anchor not in anchors(path))
    ] == []


@pytest.mark.airflow
def test_the_codemod_of_the_tutorial_works_and_is_proved(tmp_path, airflow2):
    [code] = re.findall(r"```python\n(.*?)```", (REPOSITORY / "docs/adding-a-codemod.md").read_text(), re.DOTALL)
    exec(code, tutorial := {"__name__": "one_run"})
    lay_out(tmp_path, {"dags/a.py": 'from airflow import DAG\n\ndag = DAG("a", schedule=None)\n'})
    rewriter = Rewriter(load_workspace([tmp_path / "dags"]), [Codemod(tutorial["find"])])
    plan = make_plan(rewriter, accept_all, Proving(airflow_of(airflow2, "test"), EvidenceOptions(measure=False)))
    assert [verdict.status for verdict in plan.evidence.changes] == ["proved"]
    assert "max_active_runs=1" in plan.rewrite.changed[tmp_path / "dags/a.py"].text
