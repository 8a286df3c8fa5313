"""Proves and times any two versions of a project."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dagfix.analysis.project import Project
from dagfix.errors import DagfixError
from dagfix.evidence.environment.airflows import Airflow
from dagfix.evidence.options import SILENT, EvidenceOptions, Progress
from dagfix.evidence.proof.prover import Prover
from dagfix.evidence.proof.source_facts import SourceFacts
from dagfix.evidence.results import Evidence
from dagfix.evidence.sandbox.session import open_sandbox
from dagfix.evidence.summary import gather_evidence
from dagfix.evidence.temporary import temporary_folder
from dagfix.rewrite.engine.intended import InlinedSubDag


def compare(
    old: Project, new: Project, airflow: Airflow, options: EvidenceOptions, progress: Progress = SILENT
) -> Evidence:
    """Paths are those of `new`. Nothing is declared, so only a SubDAG's move into a group counts as intended."""
    with open_sandbox(old, new, airflow, options, progress) as sandbox:
        parsed = {*sandbox.files("before"), *sandbox.files("after")}
        paths = sorted(path for path in parsed if new.layout.in_scope(new.layout.root / path))
        if not paths:
            raise DagfixError("Airflow parses no file on either side: none passes safe mode and .airflowignore.")
        prover = Prover(sandbox, SourceFacts([old, new]), code_is_new=True)
        sandbox.first_loads([path for path in paths if path in sandbox.files("before")])
        title = "Comparing the DAGs" if options.verify else "Loading the new DAG files"
        return gather_evidence(sandbox, sandbox.each(title, paths, lambda path: prover.judge(path, [InlinedSubDag()])))


@contextmanager
def checked_out(old: str, new: Path) -> Iterator[Path]:
    """`old` itself if it exists. Otherwise it is a git revision, and this is its `new`, in a temporary folder."""
    if os.path.exists(old):
        yield Path(old)
        return
    if not new.exists():
        raise DagfixError(f"{new} does not exist")
    here = new.resolve()
    unknown = f"{old} is neither a folder nor a git revision of {new}"
    top = Path(_git(here if here.is_dir() else here.parent, unknown, "rev-parse", "--show-toplevel")).resolve()
    tree = _git(top, unknown, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{old}^{{tree}}")
    with temporary_folder() as folder:
        copy = folder / top.name
        (copy / ".git").mkdir(parents=True)  # marks the root, as in the working tree
        # An index of its own leaves the user's untouched; `git archive` would obey export-ignore.
        index, failed = Path(folder, f"{top.name}.index"), f"git cannot check out {old}"
        _git(top, failed, "read-tree", tree, index=index)
        _git(top, failed, "checkout-index", "--all", f"--prefix={copy}/", index=index)
        if not (copy / here.relative_to(top)).exists():
            raise DagfixError(f"{new} is not in {old}")
        yield copy / here.relative_to(top)


def _git(folder: Path, failure: str, *arguments: str, index: Path | None = None) -> str:
    environment = {**os.environ, **({"GIT_INDEX_FILE": str(index)} if index else {})}
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, env=environment, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        raise DagfixError(failure) from None
    return os.fsdecode(done.stdout).rstrip("\n")
