"""The old side of a comparison, from git."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dagfix.errors import DagfixError
from dagfix.evidence.temporary import temporary_folder

_SUBMODULE_MODE = "160000"
_SHALLOW = (
    ". This clone is shallow, so it may lack that commit: run 'git fetch --unshallow' and fetch the branch, "
    "or give actions/checkout 'fetch-depth: 0'"
)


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
    if (found := _git(here if here.is_dir() else here.parent, "rev-parse", "--show-toplevel")) is None:
        raise DagfixError(unknown)
    top = Path(found).resolve()
    if (tree := _git(top, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{old}^{{tree}}")) is None:
        raise DagfixError(unknown + _SHALLOW * (_git(top, "rev-parse", "--is-shallow-repository") == "true"))
    with temporary_folder() as folder:
        copy = folder / top.name
        (copy / ".git").mkdir(parents=True)  # marks the root, as in the working tree
        if not _check_out(top, tree, copy, index=folder / f"{top.name}.index"):
            raise DagfixError(f"git cannot check out {old}")
        if not (copy / here.relative_to(top)).exists():
            raise DagfixError(f"{new} is not in {old}")
        yield copy / here.relative_to(top)


def _check_out(repository: Path, revision: str, copy: Path, index: Path) -> bool:
    """With the submodules that this clone has. Without one, the files that need it fail on the old side, and say so."""
    # An index of its own leaves the user's untouched; `git archive` would obey export-ignore.
    index.unlink(missing_ok=True)
    steps = (("read-tree", revision), ("checkout-index", "--all", f"--prefix={copy}/"))
    if any(_git(repository, *step, index=index) is None for step in steps):
        return False
    for entry in (_git(repository, "ls-tree", "-r", "-z", revision) or "").split("\0"):
        details, _, name = entry.partition("\t")
        if details.startswith(_SUBMODULE_MODE) and (repository / name / ".git").exists():
            _check_out(repository / name, details.split()[2], copy / name, index)
    return True


def _git(folder: Path, *arguments: str, index: Path | None = None) -> str | None:
    """Its output; None if it fails."""
    environment = {**os.environ, **({"GIT_INDEX_FILE": str(index)} if index else {})}
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, env=environment, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return os.fsdecode(done.stdout).rstrip("\n")
