"""Import roots, names across files, and what runs at parse time."""

import ast

from cases import load, write_files
from dagfix.analysis.python.tree import inner_scope

DAG = "from airflow import DAG\nDAG('a')\n"


def project_of(root, files):
    return load(write_files(root, files))


def parse_time_functions(project):
    functions = (function for module in project.modules.values() for function in module.functions)
    return {function.name for function in functions if project.phases.running(inner_scope(function))}


def test_import_roots_are_inferred_from_the_imports(tmp_path):
    root = tmp_path / "checkout"
    imports = "from hooks import h\nfrom include.sql import q\nfrom checkout.shared import s\nfrom vendored import v\n"
    files = {"plugins/hooks.py": "h = 1", "include/sql.py": "q = 1", "shared.py": "s = 1", "lib/vendored.py": "v = 1"}
    project = project_of(root, {"dags/a.py": DAG + imports, **files})
    assert {root / "dags", root / "plugins", root, tmp_path, root / "lib"} == set(project.import_roots)
    assert project.loads(root / "dags/a.py") == {root / name for name in ("dags/a.py", *files)}


def test_an_installed_package_wins_over_a_folder_or_file_of_its_name(tmp_path):
    uses = "import docker, json\nfrom kubernetes import client\ndocker.from_env(); json.loads; client.V1Pod\n"
    namesakes = {"dags/docker.py": "", "dags/json.py": "loads = 1", "kubernetes/deploy.py": "", "airflow/x.py": ""}
    project = project_of(tmp_path, {"dags/a.py": DAG + uses, **namesakes})
    assert project.loads(tmp_path / "dags/a.py") == {tmp_path / "dags/a.py"}


def test_a_wrapper_named_like_its_library_is_not_taken_for_it(tmp_path):
    uses = "from vendor import Client\n"
    project = project_of(tmp_path, {"dags/a.py": DAG + uses, "dags/utils/vendor.py": uses})
    assert project.loads(tmp_path / "dags/a.py") == {tmp_path / "dags/a.py"}


def test_references_follow_aliases_stars_packages_and_relative_imports(tmp_path):
    files = {
        "dags/pkg/__init__.py": "from . import config\nfrom .config import X as Y\n",
        "dags/pkg/config.py": "X = 1\nX\n",
        "dags/a.py": DAG + "import pkg.config\nfrom pkg import Y\npkg.config.X; pkg.Y; Y\n",
        "dags/b.py": "from pkg.config import *\nX\ndef f(X):\n    return X\n",
    }
    project = project_of(tmp_path, files)
    symbol = project.modules[tmp_path / "dags/pkg/config.py"].scope.symbols["X"]
    assert sorted(map(ast.unparse, project.names.references(symbol))) == ["X", "X", "Y", "pkg.Y", "pkg.config.X"]


def test_what_runs_at_parse_time(tmp_path):
    text = """
        from airflow.decorators import dag, task
        from airflow.models import BaseOperator
        from airflow.operators.python import PythonOperator

        def called_by_a_called_one(): ...
        def called(): called_by_a_called_one()
        def callback(context): ...
        def callable_(): only_in_tasks()
        def only_in_tasks(): ...
        def handed_to_a_library(): ...
        def only_as_a_script(): ...

        class Operator(BaseOperator):
            def __init__(self, **kwargs): self.prepare()
            def prepare(self): ...
            def execute(self, context): self.finish()
            def finish(self): ...

        class NeverMade:
            def prepare(self): only_in_tasks()

        @dag(default_args={"on_failure_callback": callback})
        def body():
            @task
            def work(): ...
            work()
            called()
            sorted([], key=handed_to_a_library)
            Operator(task_id="a") >> PythonOperator(task_id="b", python_callable=callable_)

        body()
        if __name__ == "__main__":
            only_as_a_script()
    """
    expected = {"body", "called", "called_by_a_called_one", "handed_to_a_library", "__init__", "prepare"}
    assert parse_time_functions(project_of(tmp_path, {"dags/a.py": text})) == expected


def test_a_shared_function_is_parse_time_only_for_the_files_that_call_it(tmp_path):
    files = {
        "dags/a.py": DAG + "import lib\nlib.f()\n",
        "dags/b.py": DAG + "import lib\n",
        "dags/lib.py": "def f(): ...",
    }
    project = project_of(tmp_path, files)
    library = project.modules[tmp_path / "dags/lib.py"]
    assert project.phases.paths(project.phases.running(library.scope)) == [
        tmp_path / "dags/a.py",
        tmp_path / "dags/b.py",
    ]
    assert project.phases.paths(project.phases.running(inner_scope(library.functions[0]))) == [tmp_path / "dags/a.py"]
