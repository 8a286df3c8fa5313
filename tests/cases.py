"""The cases of tests/before_after, and small projects written in a test.

A case is CODEMOD/CASE/before/, with after/ unless it stays unchanged. Its optional case.toml may give:
target-version ("2.11" by default, "" for none), select (the folder's codemod by default), unsafe, and from (a
version, for the codemods of `upgrade`). Its open.txt has each finding that is left or needs a decision, by its line.
"""

import shutil
import textwrap
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import tomli

from dagfix.analysis.project import Project
from dagfix.project.config import parse_source
from dagfix.project.load_workspace import load_workspace
from dagfix.rewrite.engine import passes
from dagfix.rewrite.engine.outcome import accept_all, accept_safe
from dagfix.workflows.opening import Request
from dagfix.workflows.upgrade import open_for_upgrade
from dagfix_codemods import CODEMODS, UPGRADE_CODEMODS

TODAY = date(2025, 3, 10)
FOLDER = Path(__file__).parent / "before_after"


@dataclass(frozen=True)
class Case:
    folder: Path

    def __str__(self):
        return self.folder.relative_to(FOLDER).as_posix()

    @property
    def options(self):
        file = self.folder / "case.toml"
        return tomli.loads(file.read_text()) if file.exists() else {}

    @property
    def target(self):
        return tuple(map(int, filter(None, self.options.get("target-version", "2.11").split(".")))) or None

    @property
    def expected(self):
        return self.folder / ("after" if (self.folder / "after").exists() else "before")

    @property
    def open_findings(self):
        return self.folder / "open.txt"

    def copy_to(self, root):
        shutil.copytree(self.folder / "before", root, dirs_exist_ok=True)
        return root

    def rewrite(self, root):
        select = self.options.get("select", [self.folder.parent.name])
        return rewrite(root, select, self.target, self.options.get("unsafe", False), self.options.get("from"))


CASES = [Case(before.parent) for before in sorted(FOLDER.glob("*/*/before"))]


def files_in(root):
    found = (path for path in sorted(root.rglob("*")) if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(root).as_posix(): path.read_bytes().decode() for path in found}


def write_files(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(textwrap.dedent(text).removeprefix("\n"))
    return root


def load(root, target=(2, 11), source=None):
    """With a `source` such as "2.11", as `upgrade` sees it."""
    if source:
        workspace = open_for_upgrade(Request((root / "dags",)), parse_source(source), target, ())
    else:
        workspace = load_workspace([root / "dags"], target_version=target, root=root)
    return Project(replace(workspace, today=TODAY))


def rewrite(root, select, target=(2, 11), unsafe=False, source=None):
    """Rewrites the project's dags/ in place."""
    codemods = [codemod for codemod in (UPGRADE_CODEMODS if source else CODEMODS) if codemod.name in select]
    result = passes.run(load(root, target, source), codemods, accept_all if unsafe else accept_safe)
    for path, source in result.changed.items():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(source.encode())
    return result
