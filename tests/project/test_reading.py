import os

import pytest

from dagfix.project.load_workspace import load_workspace
from dagfix.project.read_files import MAX_MEGABYTES
from dagfix.project.source import Source
from project.trees import DAG, commit_all, git, lay_out, names


def read(root, path="dags"):
    workspace = load_workspace([root / path])
    return workspace, names(workspace, workspace.sources)


def causes(workspace):
    return {workspace.layout.relative(file.path): file.cause for file in workspace.unreadable}


def test_environments_and_ignored_files_are_not_read(tmp_path):
    skipped = ["env/lib/x.py", "conda/x.py", ".tox/x.py", "build/x.py", "dags/local.py", "dags/sub/gen_1.py", "own.py"]
    files = {
        "env/pyvenv.cfg": "",
        "conda/conda-meta/history": "",
        ".gitignore": "build/\nlocal.py\r\ngen_*.py\n!\n",
        ".git/info/exclude": "/own.py\n",
        "dags/sub/.gitignore": "!gen_kept.py\n",
    }
    lay_out(tmp_path, files | dict.fromkeys([*skipped, "dags/a.py", "dags/sub/gen_kept.py"], DAG))
    assert read(tmp_path)[1] == ["dags/a.py", "dags/sub/gen_kept.py"]


def test_git_need_not_be_installed(tmp_path, monkeypatch):
    lay_out(tmp_path, {".gitignore": "b.py", "dags/a.py": DAG, "dags/b.py": DAG})
    monkeypatch.setenv("PATH", "")
    assert read(tmp_path)[1] == ["dags/a.py"]


def test_a_committed_file_is_read_even_if_a_pattern_matches_it(tmp_path):
    lay_out(tmp_path, {".gitignore": "lib/", "dags/a.py": DAG, "dags/lib/kept.py": "", "dags/lib/stray.py": ""})
    commit_all(tmp_path)
    git(tmp_path, "add", "-f", "dags/lib/kept.py")
    assert read(tmp_path)[1] == ["dags/a.py", "dags/lib/kept.py"]


def test_a_named_folder_is_read_even_if_git_ignores_it(tmp_path):
    lay_out(tmp_path, {".gitignore": "dags/", "dags/sub/a.py": DAG})
    assert read(tmp_path)[1] == ["dags/sub/a.py"]


def test_an_airflowignore_counts_though_git_ignores_it(tmp_path):
    files = {".gitignore": ".airflowignore", "dags/.airflowignore": "old", "dags/a.py": DAG, "dags/old.py": DAG}
    lay_out(tmp_path, files)
    assert read(tmp_path)[0].parsed_by_airflow == {tmp_path / "dags/a.py"}


def test_templates_that_hold_jinja_are_read(tmp_path):
    latin = "-- caf\xe9 {{ ds }}".encode("latin-1")
    lay_out(tmp_path, {"dags/a.sql": "{{ ds }}", "dags/plain.sql": "select 1", "dags/old.sql": latin})
    workspace, found = read(tmp_path)
    assert found == ["dags/a.sql", "dags/old.sql"]
    assert workspace.sources[tmp_path / "dags/old.sql"].encode() == latin


def test_what_cannot_be_read_is_named_with_its_cause(tmp_path):
    files = {
        "dags/a.py": DAG,
        "dags/binary.py": b"\x7fELF\0\0",
        "dags/wide.py": DAG.encode("utf-16"),
        "dags/latin.py": b"a = 1\nb = 2\nc = '\xe9'\n",
        "dags/coding.py": b"# coding: klingon\n",
        "dags/huge.py": b"#" * (MAX_MEGABYTES * 2**20 + 1),
    }
    lay_out(tmp_path, files)
    (tmp_path / "dags/dangling.py").symlink_to("gone.py")
    (tmp_path / "dags/self.py").symlink_to("self.py")
    (tmp_path / "dags/loop").symlink_to("..")
    os.mkfifo(tmp_path / "dags/pipe.py")
    workspace, found = read(tmp_path)
    assert found == ["dags/a.py"]
    expected = {
        "dags/binary.py": "binary",
        "dags/wide.py": "UTF-16",
        "dags/latin.py": "not valid utf-8",
        "dags/coding.py": "klingon",
        "dags/huge.py": "larger than",
        "dags/dangling.py": "link to nothing",
        "dags/self.py": "link to nothing",
        "dags/loop": "circle",
        "dags/pipe.py": "not a regular file",
    }
    assert causes(workspace).keys() == expected.keys()
    assert all(word in causes(workspace)[name] for name, word in expected.items())
    by_name = {file.path.name: file for file in workspace.unreadable}
    assert by_name["latin.py"].line == 3
    assert "import DAG" in by_name["wide.py"].text


@pytest.mark.parametrize("path", ["dags", "."])
def test_a_file_with_two_paths_is_read_once(tmp_path, path):
    lay_out(tmp_path, {"common/util.py": "", "dags/a.py": DAG + "import common.util\n"})
    (tmp_path / "dags/common").symlink_to("../common")
    workspace, found = read(tmp_path, path)
    assert found == ["dags/a.py", "dags/common/util.py"]
    assert not workspace.protected


def test_a_file_imported_under_two_names_is_not_changed(tmp_path):
    lay_out(tmp_path, {"dags/new.py": "", "dags/a.py": DAG + "import new\nfrom old import x\n"})
    (tmp_path / "dags/old.py").symlink_to("new.py")
    workspace, _ = read(tmp_path)
    assert names(workspace, workspace.protected) == ["dags/new.py", "dags/old.py"]


def test_links_out_of_the_project_and_excluded_files_are_read_but_protected(tmp_path):
    outside = lay_out(tmp_path / "outside", {"x.py": ""}, marked=False)
    files = {"dags/a.py": DAG, "dags/old/b.py": DAG, "dagfix.toml": 'exclude = ["old/"]'}
    root = lay_out(tmp_path / "project", files)
    (root / "dags/vendor").symlink_to(outside)
    (root / "data").symlink_to(outside)
    workspace, found = read(root)
    assert found == ["dags/a.py", "dags/old/b.py", "dags/vendor/x.py"]
    assert names(workspace, workspace.protected) == ["dags/old/b.py", "dags/vendor/x.py"]


@pytest.mark.parametrize(
    ("saved", "written"),
    [
        (b"a\r\nb\r\n", b"new\r\na\r\nb\r\n"),
        (b"a\rb", b"new\ra\rb"),
        (b"a\r\nb\nc\n", b"new\na\r\nb\nc\n"),
        (b"\xef\xbb\xbfa\n", b"\xef\xbb\xbfnew\na\n"),
        (b"# coding: latin-1\n'\xe9'\x0c\n", b"new\n# coding: latin-1\n'\xe9'\x0c\n"),
    ],
)
def test_a_file_keeps_its_form(tmp_path, saved, written):
    source = Source.decode(tmp_path / "a.py", saved)
    assert source.encode() == saved
    assert source.with_text("new\n" + source.text).encode() == written
