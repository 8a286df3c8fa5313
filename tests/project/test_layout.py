import pytest

from dagfix.errors import DagfixError
from dagfix.project.load_workspace import load_workspace
from project.trees import DAG, lay_out, names

PLAIN = {"dags/a.py": DAG, "dags/team/b.py": DAG, "plugins/hook.py": "", "tests/test_a.py": DAG}
ASTRO = {"dags/a.py": DAG, "include/util.py": "", ".astro/config.yaml": "", "plugins/p.py": ""}
COMPOSER = {"composer/dags/a.py": DAG, "composer/plugins/p.py": "", "composer/data/x.py": ""}
MONOREPO = {"sales/dags/a.py": DAG, "ops/airflow/dags/b.py": DAG, "lib/x.py": "", "tests/dags/c.py": DAG}
FLAT = {"a.py": DAG, "team/b.py": DAG, "util.py": ""}
NAMED = {"pipelines/a.py": DAG, "pipelines/team/b.py": DAG, "scripts/x.py": ""}


@pytest.mark.parametrize(
    ("files", "paths", "dag_folders", "other_import_roots"),
    [
        (PLAIN, ["dags"], ["dags"], ["plugins"]),
        (PLAIN, ["."], ["dags"], ["plugins"]),
        (PLAIN, ["dags/team"], ["dags"], ["plugins"]),
        (PLAIN, ["dags/team/b.py", "plugins/hook.py", "tests/test_a.py"], ["dags"], ["plugins"]),
        (PLAIN, ["plugins"], ["dags"], ["plugins"]),
        (ASTRO, ["."], ["dags"], [".", "plugins"]),
        (ASTRO, ["include/util.py"], ["dags"], [".", "plugins"]),
        (COMPOSER, ["."], ["composer/dags"], ["composer/plugins"]),
        (MONOREPO, ["."], ["ops/airflow/dags", "sales/dags"], []),
        (MONOREPO, ["sales"], ["sales/dags"], []),
        (MONOREPO, ["sales/dags", "ops/airflow/dags"], ["ops/airflow/dags", "sales/dags"], []),
        (FLAT, ["."], ["."], []),
        (FLAT, ["team/b.py"], ["."], []),
        (NAMED, ["."], ["pipelines"], []),
        (NAMED, ["pipelines/team/b.py"], ["pipelines"], []),
        (NAMED | {"pipelines/.airflowignore": ""}, ["pipelines/team"], ["pipelines"], []),
        (NAMED | {".airflowignore": ""}, ["."], ["."], []),
        (NAMED | {"dagfix.toml": 'dag-folders = ["pipelines/team"]'}, ["."], ["pipelines/team"], []),
        (NAMED | {"dagfix.toml": 'import-roots = ["scripts"]'}, ["pipelines"], ["pipelines"], ["scripts"]),
    ],
)
def test_layouts(tmp_path, files, paths, dag_folders, other_import_roots):
    lay_out(tmp_path, files)
    workspace = load_workspace([tmp_path / path for path in paths])
    assert workspace.layout.root == tmp_path
    assert names(workspace, workspace.layout.dag_folders) == dag_folders
    assert names(workspace, workspace.layout.import_roots) == sorted(dag_folders + other_import_roots)
    assert {name for name in files if name.endswith(".py")} <= set(names(workspace, workspace.sources))


@pytest.mark.parametrize(
    ("files", "path", "root"),
    [
        ({"home/dags/team/a.py": DAG}, "home/dags/team/a.py", "home"),
        ({"home/pipelines/a.py": DAG}, "home/pipelines", "home/pipelines"),
        ({".git": "gitdir: elsewhere", "x/dags/a.py": DAG}, "x/dags", "."),
        ({".git/HEAD": "", "x/pyproject.toml": "[tool.dagfix]", "x/y/dags/a.py": DAG}, "x/y/dags", "x"),
        ({".git/HEAD": "", "x/pyproject.toml": "[tool.ruff]", "x/dags/a.py": DAG}, "x/dags", "."),
    ],
)
def test_root(tmp_path, files, path, root):
    lay_out(tmp_path, files, marked=False)
    assert load_workspace([tmp_path / path]).layout.root == tmp_path / root


def test_a_linked_dag_folder_belongs_to_the_project_it_leads_to(tmp_path):
    repository = lay_out(tmp_path / "repository", PLAIN)
    (tmp_path / "link").symlink_to(repository / "dags")
    assert load_workspace([tmp_path / "link"]).layout.dag_folders == (repository / "dags",)


def test_two_projects_are_refused(tmp_path):
    with pytest.raises(DagfixError, match="separate projects"):
        load_workspace([lay_out(tmp_path / name, PLAIN) / "dags" for name in "ab"])
