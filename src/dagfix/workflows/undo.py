"""Finds the project whose last `apply` is to be taken back, and takes it back."""

import os
from pathlib import Path

from dagfix.errors import DagfixError
from dagfix.project.folders import marked_root, named_paths
from dagfix.project.state import FOLDER_NAME
from dagfix.rewrite.disk.journal import journal_paths
from dagfix.rewrite.disk.lock import locked
from dagfix.rewrite.disk.writing import Undone, undo


def undo_last(path: Path, *, partial: bool) -> tuple[Path, Undone]:
    """Returns the project root too."""
    root = _root_with_journal(named_paths([path])[0])
    with locked(root):
        return root, undo(root, partial=partial)


def _root_with_journal(start: Path) -> Path:
    top = marked_root(start)
    for folder in (start, *start.parents):
        if _has_journal(folder):
            return folder
        if folder == top:
            break
    # After `dagfix apply pipelines`, that folder may be the root.
    below = [folder for folder in start.glob("*") if _has_journal(folder)]
    if len(below) > 1:
        raise DagfixError(f"name the project to undo: {', '.join(sorted(folder.name for folder in below))}")
    if not below:
        raise DagfixError(f"nothing to undo in {top or start}")
    return below[0]


def _has_journal(folder: Path) -> bool:
    return os.path.isdir(folder / FOLDER_NAME) and bool(journal_paths(folder))
