import errno
import multiprocessing
import os
import resource
import shutil
import signal
import zipfile
from itertools import count
from pathlib import Path

import pytest

from dagfix.errors import DagfixError
from dagfix.project.source import Source
from dagfix.rewrite.disk.journal import KEPT, journal_paths
from dagfix.rewrite.disk.lock import locked
from dagfix.rewrite.disk.writing import refuse_if_interrupted, undo, write
from project.trees import commit_all, git, lay_out, snapshot

FILES = {"dags/a.py": b"\xef\xbb\xbfa = 1\r\n", "dags/b.py": b"b = 1", "dags/c.py": b"# coding: latin-1\n'\xe9'\n"}
CREATED = "dags/.airflowignore"
fork = multiprocessing.get_context("fork")


@pytest.fixture
def root(tmp_path):
    return lay_out(tmp_path, FILES)


def changes(root, names=FILES, create=True, extra="\nnew = 2\n"):
    sources = [Source.decode(root / name, (root / name).read_bytes()) for name in names]
    changed = {source.path: source.with_text(source.text + extra) for source in sources}
    return changed | ({root / CREATED: Source(root / CREATED, "lib/\n")} if create else {})


def in_child(function):
    child = fork.Process(target=function)
    child.start()
    child.join()
    return child.exitcode


def test_undo_restores_every_byte_and_removes_what_was_created(root):
    write(root, changes(root))
    assert snapshot(root)["dags/a.py"] == b"\xef\xbb\xbfa = 1\r\n\r\nnew = 2\r\n"
    undone = undo(root)
    assert snapshot(root) == FILES
    assert (len(undone.restored), undone.removed) == (3, (root / CREATED,))
    with pytest.raises(DagfixError, match="nothing to undo"):
        undo(root)


def test_runs_are_undone_one_by_one_and_old_ones_are_forgotten(root):
    states = []
    for _ in range(KEPT + 2):
        states.append(snapshot(root))
        write(root, changes(root, ["dags/b.py"], create=False))
    for state in reversed(states[2:]):
        undo(root)
        assert snapshot(root) == state
    assert not journal_paths(root)


def test_mode_and_links_are_kept(root):
    (root / "dags/a.py").chmod(0o751)
    (root / "dags/link.py").symlink_to("b.py")
    write(root, changes(root, ["dags/a.py", "dags/link.py"]))
    assert b"new" in (root / "dags/b.py").read_bytes()
    undo(root)
    assert (root / "dags/link.py").is_symlink()
    assert (root / "dags/a.py").stat().st_mode & 0o777 == 0o751


def test_the_state_is_hidden_from_git_airflow_and_other_users(root):
    commit_all(root)
    write(root, changes(root, create=False))
    assert b".dagfix" not in git(root, "status", "--porcelain")
    state = [path for path in (root / ".dagfix").rglob("*") if path.is_file()]
    assert not [path for path in state if path.suffix == ".py" or zipfile.is_zipfile(path)]
    assert journal_paths(root)[0].stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda root: (root / "dags/c.py").write_text("mine"), r"c\.py was edited"),
        (lambda root: (root / "dags/c.py").unlink(), r"c\.py was edited"),
        (lambda root: (root / CREATED).write_text("mine"), "airflowignore was edited"),
        (lambda root: (root / "dags/c.py").chmod(0o444), r"c\.py is read-only"),
        (lambda root: lay_out(root, {".dagfix/format": "99"}), "another version of dagfix"),
    ],
)
def test_one_obstacle_stops_every_write(root, spoil, cause):
    changed = changes(root)
    spoil(root)
    before = snapshot(root)
    with pytest.raises(DagfixError, match=f"{cause}.*no file was changed"):
        write(root, changed)
    assert snapshot(root) == before


def test_text_that_the_encoding_cannot_hold_is_refused(root):
    with pytest.raises(DagfixError, match="does not fit iso-8859-1"):
        write(root, changes(root, extra="# \u20ac\n"))
    assert snapshot(root) == FILES


def test_a_write_that_runs_out_of_room_is_rolled_back(root):
    changed = changes(root) | changes(root, ["dags/c.py"], extra="#" * 10_000)

    def attempt():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5_000, 5_000))
        with pytest.raises(DagfixError, match=r"c\.py cannot be written.*no file was changed"):
            write(root, changed)

    assert in_child(attempt) == 0
    assert snapshot(root) == FILES
    assert not journal_paths(root)


def failing_from(step, fail):
    """From that step on, calls `fail` in place of each operation that makes a write last."""
    steps = count(1)
    for owner, name in ((os, "fsync"), (Path, "replace"), (Path, "rename")):
        real = getattr(owner, name)
        setattr(owner, name, lambda *arguments, real=real: fail() if next(steps) >= step else real(*arguments))


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def disk_full():
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("fail", [kill, disk_full])
def test_a_failure_at_any_step_tears_nothing_and_can_be_undone(tmp_path, fail):
    for step in count(1):
        root = lay_out(tmp_path / str(step), FILES)
        changed = changes(root)
        if in_child(lambda: (failing_from(step, fail), write(root, changed))) == 0:  # noqa: B023
            break
        for name, saved in FILES.items():
            assert (root / name).read_bytes() in (saved, changed[root / name].encode())
        if journal_paths(root):
            with pytest.raises(DagfixError, match="dagfix undo"):
                refuse_if_interrupted(root)
            undo(root)
        assert snapshot(root) == FILES
    assert step > 2 * len(changed)


def test_a_killed_undo_can_be_repeated(root):
    write(root, changes(root))
    assert in_child(lambda: (failing_from(4, kill), undo(root))) == -signal.SIGKILL
    with pytest.raises(DagfixError, match="run 'dagfix undo'"):
        refuse_if_interrupted(root)
    undo(root)
    assert snapshot(root) == FILES


def test_ctrl_c_does_not_leave_half_an_undo(root, monkeypatch):
    write(root, changes(root))
    replace, calls = Path.replace, count()

    def interrupted_once(*arguments):
        if next(calls) == 1:
            raise KeyboardInterrupt
        return replace(*arguments)

    monkeypatch.setattr(Path, "replace", interrupted_once)
    undo(root)
    assert (snapshot(root), journal_paths(root)) == (FILES, [])


def test_extended_attributes_are_kept(root):
    try:
        os.setxattr(root / "dags/a.py", "user.team", b"data")
    except (OSError, AttributeError):
        pytest.skip("this file system has none")
    write(root, changes(root))
    assert os.getxattr(root / "dags/a.py", "user.team") == b"data"


def test_a_journal_of_0_1_is_undone(tmp_path):
    """The released build wrote it, for a changed file with a byte order mark and for a new one."""
    released = Path(__file__).with_name("written_by_0_1")
    shutil.copytree(released / "after", tmp_path, dirs_exist_ok=True)
    lay_out(tmp_path, {".dagfix/undo/1.json": (released / "journal.json").read_bytes()})
    assert len(undo(tmp_path).removed) == 1
    assert snapshot(tmp_path) == snapshot(released / "before")


def test_undo_keeps_a_later_edit_and_the_files_related_to_it(root):
    a, b, c = (root / name for name in FILES)
    write(root, changes(root), related=[{a, b}])
    written = a.read_bytes()
    a.write_text("mine")
    undone = undo(root)
    assert (undone.edited, undone.held_back, undone.restored) == ((a,), (b,), (c,))
    assert a.read_text() == "mine"
    a.write_bytes(written)
    undo(root)
    assert snapshot(root) == FILES


def test_a_partial_undo_leaves_only_the_edited_file(root):
    write(root, changes(root), related=[[root / name for name in FILES]])
    (root / "dags/a.py").write_text("mine")
    undo(root, partial=True)
    assert snapshot(root) == FILES | {"dags/a.py": b"mine"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "is damaged"),
        ('{"files": [{"path": "../x", "before": "", "after": null, "group": 0}]}', "outside the project"),
    ],
)
def test_a_bad_journal_restores_nothing(root, text, cause):
    lay_out(root, {".dagfix/undo/1.json": text})
    with pytest.raises(DagfixError, match=cause):
        undo(root)


def test_the_lock_admits_one_at_a_time(root):
    with locked(root), pytest.raises(DagfixError, match="another dagfix"), locked(root):
        pass
    with locked(root):
        assert snapshot(root) == FILES
