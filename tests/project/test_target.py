import pytest

from dagfix.analysis.project import Project
from dagfix.project.config import parse_target
from dagfix.project.load_workspace import load_workspace
from dagfix.workflows.opening import Request, open_workspace
from project.trees import DAG, lay_out


def load(root, files, path="dags"):
    return load_workspace([lay_out(root, {f"{path}/a.py": DAG} | files) / path])


@pytest.mark.parametrize(
    ("name", "text", "target"),
    [
        ("requirements.txt", "apache-airflow[aws, http]==2.7.3\napache-airflow-providers-http==3.0.0", (2, 7)),
        ("requirements.txt", "apache-airflow==2.10.1\r\n".encode("utf-16"), (2, 10)),
        ("requirements/prod.txt", "apache_airflow == 2.9.*", (2, 9)),
        ("requirements.txt", '--constraint "https://example.com/apache/airflow/constraints-2.8.1/c.txt"', (2, 8)),
        ("requirements.txt", "# apache-airflow==1.10.5\napache-airflow>=2.4,<3", (2, 4)),
        ("requirements.txt", "apache-airflow\napache-airflow-providers-ssh==2.1.0\nmy-apache-airflow==2.0", None),
        ("Dockerfile", "FROM apache/airflow:slim-2.10.5-python3.11", (2, 10)),
        ("Dockerfile", "ARG AIRFLOW_VERSION=1.10.12", (1, 10)),
        ("Dockerfile", "FROM example.com/astronomer/astro-runtime:12.1.0-base", (2, 10)),
        ("Dockerfile", "FROM astro.example.com/runtime:3.1-4", (3, 1)),
        (
            "docker-compose.yaml",
            "image: ${AIRFLOW_IMAGE_NAME:-apache/airflow:2.6.1}\nmin_airflow_version=2.2.0",
            (2, 6),
        ),
        ("Pipfile", 'apache-airflow = {extras = ["s3"], version = "==2.11.2"}', (2, 11)),
        ("Pipfile.lock", '"apache-airflow": {\n "hashes": ["x"],\n "version": "==2.5.0"}', (2, 5)),
        ("uv.lock", '[[package]]\nname = "apache-airflow"\nversion = "3.0.2"', (3, 0)),
        ("pyproject.toml", 'dependencies = ["apache-airflow~=2.9.0"]', (2, 9)),
        ("pyproject.toml", 'apache-airflow = "^2.3"', (2, 3)),
        ("pyproject.toml", 'apache-airflow = "2.8.4"', (2, 8)),
        ("infra/main.tf", 'image_version = "composer-2.13.1-airflow-2.10.5"', (2, 10)),
        ("infra/mwaa.tf", 'airflow_version    = "2.5.1"', (2, 5)),
        ("chart/values.yaml", 'airflowVersion: "2.9.3"', (2, 9)),
        ("Dockerfile", "FROM example.com/astronomer/astro-runtime:3.1-12", (3, 1)),
        ("Dockerfile", "FROM example.com/astronomer/astro-runtime:3.0-10-python-3.12-slim", (3, 0)),
        ("Dockerfile", "FROM example.com/astronomer/astro-runtime:3.1", (3, 1)),
        ("Dockerfile", "FROM example.com/astronomer/astro-runtime:3.0.4-base", (2, 1)),
        ("Dockerfile", "FROM example.com/astronomer/astro-runtime:13", (2, 11)),
        ("Dockerfile", "ARG RUNTIME=11.3.0\r\nFROM example.com/astro-runtime:${RUNTIME}\r\n", (2, 9)),
        ("Dockerfile", "ARG TAG=2.8.1-python3.10\nFROM apache/airflow:$TAG", (2, 8)),
        ("compose.yml", "image: apache/airflow:${TAG:-2.7.1}", (2, 7)),
        ("compose.yml", "image: bitnamilegacy/airflow:2.10.5-debian-12-r7", (2, 10)),
        ("compose.yml", "image: bitnami/airflow-scheduler:2.6", (2, 6)),
        ("docker-compose-local.yml", "image: amazon/mwaa-local:2_10_3", (2, 10)),
        ("mwaa-local-env", "AIRFLOW_VERSION=2_7", (2, 7)),
        ("environment.yml", "dependencies:\n  - airflow=2.9.1", (2, 9)),
        ("variables.tf", 'variable "airflow_version" {\n  type = string\n  default = "2.10.3"\n}', (2, 10)),
        ("main.tf", 'variable "v" {\n validation {}\n default = "2.8.1"\n}\nairflow_version = var.v', (2, 8)),
        ("main.tf", 'locals {\n  v = "2.9.3"\n}\nimage_version = "composer-3-airflow-${local.v}"', (2, 9)),
        ("main.tf", 'variable "airflow_version" {}\nvariable "helm" {\n default = "2.5.1"\n}', None),
        ("main.tf", '// airflow_version = "2.2.2"\n/* airflow_version = "2.4.3"\n*/', None),
        ("main.tf", 'image_version = "composer-3-airflow-3"', (3, 0)),
        ("main.tf", 'image_version = "composer-3-airflow-3.1.0-build.2"', (3, 1)),
        ("main.tf", 'image_version = "composer-latest-airflow-2.9"', (2, 9)),
        ("values.yaml", "images:\n  airflow:\n    tag: 2.10\n    repository: apache/airflow", (2, 10)),
        ("prod-values.yaml", "image: {repository: bitnamilegacy/airflow, tag: '3.0.5-debian-12'}", (3, 0)),
        ("values.yaml", "images:\n  airflow:\n    repository: ~\n    tag: slim-2.9.2", (2, 9)),
        ("values.yaml", 'defaultAirflowTag: "2.8.3"', (2, 8)),
        ("values.yaml", "images:\n  airflow: {repository: ours/airflow, tag: 1.4.0}\n  redis: {tag: 3.2.1}", None),
        ("values.yaml", "airflow: {{ tag }\n\t:", None),
        ("airflow-provider.yaml", "min-airflow-version: 2.4.0", None),
        ("kustomization.yaml", "images:\n- name: apache/airflow\n  newTag: 2.7.2", (2, 7)),
    ],
)
def test_pins(tmp_path, name, text, target):
    workspace = load(tmp_path, {name: text})
    assert (workspace.target, workspace.target_origin) == (target, name if target else "")


def test_the_oldest_exact_pin_wins_and_the_others_are_named(tmp_path):
    files = {
        "Dockerfile": "FROM apache/airflow:2.9.0",
        "requirements.txt": "apache-airflow==2.7.0",
        "setup.cfg": "apache-airflow>=2.0",
    }
    workspace = load(tmp_path, files)
    assert (workspace.target, workspace.other_pins) == ((2, 7), ("2.9 in Dockerfile",))


def test_a_pin_that_the_imports_have_outgrown_is_passed_over(tmp_path):
    files = {"requirements.txt": "apache-airflow==1.10.12", "dags/new.py": "from airflow.operators.empty import A"}
    workspace = load(tmp_path, files)
    assert (workspace.target, workspace.oldest_possible) == (None, (2, 3))
    assert load(tmp_path, {"requirements-ci.txt": "apache-airflow==2.3.3"}).target == (2, 3)


def test_a_dag_folder_in_a_monorepo_goes_by_its_own_pin(tmp_path):
    files = {"new/requirements.txt": "apache-airflow==3.1.0", "old/requirements.txt": "apache-airflow==2.2.0"}
    workspace = load(tmp_path, files, "new/dags")
    assert (workspace.target, workspace.other_pins) == ((3, 1), ())


def test_the_flag_then_the_settings_then_the_airflow_then_the_pins(tmp_path, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "none"))

    def target(files, **request):
        workspace = open_workspace(Request((lay_out(tmp_path, files) / "dags",), **request))
        return workspace.target, workspace.target_origin

    assert target({"dags/a.py": DAG, "requirements.txt": "apache-airflow==2.1.0"}) == ((2, 1), "requirements.txt")
    installed = ".venv/lib/python3.11/site-packages/apache_airflow-2.2.5.dist-info/METADATA"
    assert target({installed: ""}) == ((2, 2), "the project's .venv")
    assert target({}, airflow="2.3") == ((2, 3), "--airflow")
    assert target({"dagfix.toml": 'target-version = "2.4"'}, airflow="2.3") == ((2, 4), "the settings")
    assert target({}, target_version=(2, 5)) == ((2, 5), "--target-version")


def test_a_variable_is_read_from_the_files_beside_its_use(tmp_path):
    files = {"main.tf": "airflow_version = var.mwaa", "variables.tf": 'variable "mwaa" { default = "2.5.1" }'}
    assert load(tmp_path / "tf", files).target == (2, 5)
    assert load(tmp_path / "tf", {"prod.tfvars": 'mwaa = "2.9.2"'}).target == (2, 9)
    files = {"compose.yaml": "image: apache/airflow:${TAG:-2.6.0}", ".env": "TAG=2.8.4"}
    assert load(tmp_path / "compose", files).target == (2, 8)


def test_a_major_version_alone_is_as_new_as_the_imports_show(tmp_path):
    files = {"main.tf": 'image_version = "composer-2-airflow-2"', "dags/new.py": "from airflow.datasets import A"}
    assert load(tmp_path, files).target == (2, 4)


@pytest.mark.parametrize(
    ("pin", "env", "pre_imports"),
    [
        ("2.5.3", "", False),
        ("2.6.0", "", True),
        ("3.0.3", "", False),
        ("3.0.6", "", True),
        ("3.0", "", True),
        ("2.10.5", "AIRFLOW__SCHEDULER__PARSING_PRE_IMPORT_MODULES=False", False),
        ("3.1.0", "AIRFLOW__DAG_PROCESSOR__PARSING_PRE_IMPORT_MODULES=0", False),
        ("3.1.0", "AIRFLOW__SCHEDULER__PARSING_PRE_IMPORT_MODULES=false", False),
    ],
)
def test_whether_the_processor_imports_ahead(tmp_path, pin, env, pre_imports):
    workspace = load(tmp_path, {"requirements.txt": f"apache-airflow=={pin}", ".env": env})
    assert Project(workspace).pre_imports is pre_imports
    stated = load_workspace([tmp_path / "dags"], target_version=parse_target(pin))
    assert Project(stated).pre_imports is pre_imports
