"""The old side of `compare`, where it comes from git."""

import pytest

from dagfix.errors import DagfixError
from dagfix.workflows.revisions import checked_out
from project.trees import DAG, commit_all, git, lay_out


def test_a_submodule_is_there_as_it_was(tmp_path):
    library = lay_out(tmp_path / "library", {"shared.py": "A = 1\n"}, marked=False)
    commit_all(library)
    root = lay_out(tmp_path / "project", {"dags/a.py": DAG}, marked=False)
    commit_all(root)
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "dags/library")
    commit_all(root)
    lay_out(root, {"dags/library/shared.py": "A = 2\n"})
    commit_all(root / "dags/library")

    with checked_out("HEAD", root / "dags") as old:
        assert (old / "library/shared.py").read_text() == "A = 1\n"
    assert git(root / "dags/library", "status", "--porcelain") == b""


def test_a_shallow_clone_gets_a_hint(tmp_path):
    origin = lay_out(tmp_path / "origin", {"dags/a.py": DAG}, marked=False)
    commit_all(origin)
    commit_all(lay_out(origin, {"dags/b.py": DAG}))
    git(tmp_path, "clone", "-q", "--depth=1", origin.as_uri(), "clone")

    with pytest.raises(DagfixError, match="git fetch --unshallow"), checked_out("HEAD~1", tmp_path / "clone/dags"):
        pass
    with pytest.raises(DagfixError, match=r"git revision of \S+$"), checked_out("HEAD~2", origin / "dags"):
        pass
