import pytest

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
