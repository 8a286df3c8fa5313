"""The packages, Python and variables that a project declares, wherever it does so."""

import pytest

from dagfix.errors import DagfixError
from dagfix.evidence.environment.known_modules import imported_modules, requirement_for
from dagfix.evidence.environment.recipes import Wishes, recipe_for
from dagfix.evidence.environment.variables import may_be_passed_on
from dagfix.evidence.options import SILENT
from dagfix.project.load_workspace import load_workspace
from evidence.projects import write

DAG = "from airflow import DAG\n"
SLIM = "FROM apache/airflow:slim-2.10.5\n"


def recipe(root, files, version="2.11", dags="dags", **wishes):
    write(root, {f"{dags}/a.py": DAG} | files)
    return recipe_for(load_workspace([root / dags]), version, Wishes(**wishes), SILENT)


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "six==1.16", "requirements-dev.txt": "pytest", "web/requirements.txt": "flask"},
        {"requirements-prod.txt": "six==1.16", "requirements_test.txt": "pytest"},
        {"requirements/base.txt": "six==1.16", "requirements/base.in": "six", "requirements/dev.txt": "pytest"},
        {"deploy/airflow/requirements.txt": "six==1.16", "api/requirements.txt": "flask"},
        {"dags/requirements.txt": "six==1.16", "requirements.txt": "flask"},
        {
            "Dockerfile": SLIM
            + "RUN pip install -U pip && pip3 install --no-cache-dir --timeout 9 six==1.16 > /dev/null"
        },
        {"Dockerfile": SLIM + "RUN pip install six==1.10\nRUN uv pip install six==1.16"},
        {
            "Dockerfile": SLIM + "COPY deps/live.txt /tmp/r.txt\nRUN pip install -r /tmp/r.txt",
            "deps/live.txt": "six==1.16",
            "requirements.txt": "flask",
        },
        {"compose.yml": "services: {airflow: {environment: {_PIP_ADDITIONAL_REQUIREMENTS: six==1.16}}}"},
        {"compose.yml": """services: {airflow: {command: 'bash -c "pip install six==1.16 && airflow standalone"'}}"""},
        {"pyproject.toml": '[project]\ndependencies = ["six==1.16"]'},
        {"pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.9"\nsix = "1.16"\nown = {path = "."}'},
        {"pyproject.toml": "project.dependencies = ['own', 'six==1.16']\ntool.uv.sources.own.workspace = true"},
        {"Pipfile": '[packages]\n[dev-packages]\nsix = "==1.16"'},
        {"setup.py": "setup(install_requires=['six==1.16'])", "pyproject.toml": "[tool.ruff]"},
        {"setup.cfg": "[options]\ninstall_requires =\n  six==1.16"},
        {"requirements.txt": "-e ./lib", "lib/pyproject.toml": '[project]\ndependencies = ["six==1.16"]'},
    ],
)
def test_packages_are_found_where_projects_keep_them(tmp_path, files):
    assert recipe(tmp_path, files).requirements == ("six==1.16",)


def test_the_manifest_nearest_the_dag_folder_counts(tmp_path):
    files = {f"{at}pyproject.toml": f'[project]\ndependencies = ["{name}"]' for at, name in (("", "a"), ("data/", "b"))}
    assert recipe(tmp_path, files, dags="data/dags").requirements == ("b",)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_requirements_leave_out_the_project_itself(tmp_path, encoding):
    text = "# pins\r\n-r more.txt\r\n-e .\r\n./lib\r\n-c elsewhere.txt\r\nsix==1.16 \\\r\n  --hash=sha256:00  # why\r\n"
    (tmp_path / "requirements.txt").write_bytes(text.encode(encoding))
    more = "-r requirements.txt\nrich[jupyter]>=13 ; os_name == 'posix'\nown @ file:///own\nown-1.whl"
    assert recipe(tmp_path, {"more.txt": more}).requirements == ("rich[jupyter]>=13 ; os_name == 'posix'", "six==1.16")


def test_a_manifest_adds_what_a_list_does_not_name(tmp_path):
    files = {
        "requirements.txt": "poetry==2.2\nTyping_Extensions==4.9\npsycopg2==2.9.9",
        "pyproject.toml": '[project]\ndependencies = ["six==1.16", "typing-extensions>=4"]',
    }
    assert recipe(tmp_path, files).requirements == ("Typing_Extensions==4.9", "psycopg2-binary==2.9.9", "six==1.16")


def test_poetrys_ranges_and_sources(tmp_path):
    manifest = """[tool.poetry.dependencies]
        a = "^1.2.3"
        b = "^0.4"
        c = {version = "~2.1", extras = ["x"], source = "ours"}
        d = {git = "https://localhost/d.git", tag = "v1"}
        [[tool.poetry.source]]
        name = "ours"
        url = "https://localhost/simple"
    """
    assert recipe(tmp_path, {"pyproject.toml": manifest}).requirements == (
        "a>=1.2.3,==1.*",
        "b>=0.4,==0.4.*",
        "--extra-index-url https://localhost/simple",
        "c[x]>=2.1,==2.1.*",
        "d @ git+https://localhost/d.git@v1",
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("uv.lock", '[[package]]\nname = "own"\n[[package]]\nname = "idna"\nversion = "3.7"'),
        ("poetry.lock", '[[package]]\nname = "idna"\nversion = "3.7"'),
        ("Pipfile.lock", '{"default": {}, "develop": {"idna": {"version": "==3.7"}}}'),
    ],
)
def test_a_lock_file_also_pins_what_is_only_brought_in(tmp_path, name, text):
    manifest = '[project]\ndependencies = ["requests"]'
    assert recipe(tmp_path, {"pyproject.toml": manifest, name: text}).constraints == ("idna==3.7",)


def test_a_lock_file_with_a_merge_conflict_is_named(tmp_path):
    with pytest.raises(DagfixError, match=r"Pipfile\.lock"):
        recipe(tmp_path, {"Pipfile": '[packages]\nsix = "*"', "Pipfile.lock": "<<<<<<< HEAD"})


@pytest.mark.parametrize(
    ("files", "brought"),
    [
        ({"Dockerfile": "FROM apache/airflow:2.10.5"}, "cncf-kubernetes"),
        ({"Dockerfile": "FROM quay.io/astronomer/astro-runtime:12.1.0"}, "cncf-kubernetes"),
        ({"infra/main.tf": 'image_version = "composer-2.9.7-airflow-2.9.3"'}, "cncf-kubernetes"),
        ({"infra/main.tf": 'resource "aws_mwaa_environment" "a" {}'}, "amazon"),
    ],
)
def test_what_an_image_brings(tmp_path, files, brought):
    wanted = recipe(tmp_path, files | {"dags/b.py": "def f():\n    import psycopg2, torch"}).requirements
    assert wanted == ("apache-airflow[postgres]", f"apache-airflow[{brought}]", "psycopg2-binary")


@pytest.mark.parametrize(("version", "wishes"), [("3.3", {}), ("2.11", {"upgraded": True})])
def test_on_a_newer_airflow_the_pins_of_its_providers_give_way(tmp_path, version, wishes):
    files = {"requirements.txt": "apache-airflow[ssh]==2.7.1\napache-airflow-providers-http==4.5.0\nsix==1.16"}
    assert "apache-airflow-providers-http==4.5.0" in recipe(tmp_path, files).requirements
    wanted = recipe(tmp_path, files, version, **wishes).requirements
    assert wanted == ("apache-airflow[ssh]", "apache-airflow-providers-http", "six==1.16")


@pytest.mark.parametrize(
    ("files", "pythons"),
    [
        ({"Dockerfile": "FROM apache/airflow:2.10.5-python3.12", ".python-version": "3.10"}, ("3.12",)),
        ({"Dockerfile": "FROM astrocrpublic.azurecr.io/runtime:3.0-4-python-3.10"}, ("3.10",)),
        ({".python-version": "3.10.4\r\n"}, ("3.10",)),
        ({"pyproject.toml": '[project]\nrequires-python = ">=3.11.2"'}, ("3.12", "3.11")),
        ({"pyproject.toml": '[tool.poetry.dependencies]\npython = "~3.10"'}, ("3.10",)),
        ({"Pipfile": '[requires]\npython_version = "3.12"'}, ("3.12",)),
        ({"requirements.txt": '--constraint "https://localhost/constraints-2.11.0/constraints-3.10.txt"'}, ("3.10",)),
        ({".python-version": "3.7"}, ()),
    ],
)
def test_the_projects_python(tmp_path, files, pythons):
    assert recipe(tmp_path, files).pythons == pythons
    assert recipe(tmp_path, files, python="3.11").pythons == ("3.11",)


def test_a_python_that_the_airflow_does_not_run_on_is_refused(tmp_path):
    with pytest.raises(DagfixError, match=r"Airflow 3\.4 does not run on Python 3\.10; choose from 3\.11"):
        recipe(tmp_path, {}, "3.4", python="3.10")


def test_only_known_modules_have_a_package():
    text = (
        "import yaml, our_tools as t\nfrom google.cloud import (\n  storage,  # why\n  unheard_of)\nfrom . import redis"
    )
    assert {module: requirement_for(module) for module in imported_modules(text)} == {
        "yaml": "pyyaml",
        "our_tools": None,
        "google.cloud.storage": "google-cloud-storage",
        "google.cloud.unheard_of": None,
    }


@pytest.mark.parametrize(
    "name",
    [
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN",
        "AIRFLOW__CORE__SQL_ALCHEMY_CONN",
        "AIRFLOW__CORE__FERNET_KEY",
        "AIRFLOW_CONFIG",
        "AIRFLOW__SECRETS__BACKEND",
        "AIRFLOW__CELERY__BROKER_URL",
        "AIRFLOW__WEBSERVER__SECRET_KEY",
        "AIRFLOW__API_AUTH__JWT_SECRET",
        "AIRFLOW__SMTP__SMTP_PASSWORD",
        "AIRFLOW__OURS__TOKEN_CMD",
        "AIRFLOW__CORE__NEXT_YEARS_OPTION",
        "LD_PRELOAD",
        "HOME",
    ],
)
def test_airflows_own_settings_are_never_passed_on(name):
    assert not may_be_passed_on(name, is_given=True)


def test_an_upgrade_takes_what_a_compiled_list_was_made_from(tmp_path):
    files = {"requirements.in": "-c limits.txt\nsix", "requirements.txt": "six==1.16\nflask==2.2"}
    files["limits.txt"] = "apache-airflow-providers-http==4.0\nflask==2.2"
    found = recipe(tmp_path, files, "3.3", upgraded=True)
    assert (found.lines, found.limits) == (["six"], [])
