import random

import pytest

from dagfix.project.layout import Layout
from dagfix.project.source import Source
from dagfix.report.diff import file_patch, patch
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


def test_git_applies_the_patch_for_any_edit(tmp_path):
    dice = random.Random(0)

    def text():
        lines = [b"same\n", b"\n", *(b"%d\n" % number for number in range(12))]
        return b"".join(dice.choices(lines, k=dice.randrange(30))) + dice.choice([b"", b"end"])

    before = {f"{number}.py": text() for number in range(300)}
    after = {name: dice.choice([text(), data[:8] + text() + data[20:], data]) for name, data in before.items()}
    after = {name: data or b"\n" for name, data in after.items()}
    git(lay_out(tmp_path, before, marked=False), "init", "-q")
    git(tmp_path, "apply", input=b"".join(file_patch(name, before[name], after[name]) for name in before))
    assert snapshot(tmp_path) == after
