import pytest

from dagfix.project.layout import Layout
from dagfix.project.source import Source
from dagfix.report.diff import patch
from project.trees import git, lay_out, snapshot


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("a.py", b"old\r\nb\r\n"),
        ("a.py", b"a\rold\r"),
        ("a.py", b"\xef\xbb\xbfold\n"),
        ("a.py", b"a\x0c\nb\nold"),
        ("a.py", b"# coding: latin-1\n'\xe9'\nold\n"),
        ("my dags/caf\xe9 1.py", b"old\n"),
        ('odd "name"\t.py', b"old\n"),
    ],
)
@pytest.mark.parametrize("project", [".", "team"])
def test_git_applies_the_patch_to_the_same_bytes(tmp_path, project, name, saved):
    git(tmp_path, "init", "-q")
    root = lay_out(tmp_path / project, {name: saved}, marked=False)
    source = Source.decode(root / name, saved)
    changed = [source.with_text(source.text.replace("old", "new\nmore")), Source(root / "new/.airflowignore", "x\n")]
    text = patch(Layout(root, (), (), ()), {source.path: source for source in changed})
    git(root, "apply", input=text)
    assert snapshot(root) == {name: changed[0].encode(), "new/.airflowignore": b"x\n"}
