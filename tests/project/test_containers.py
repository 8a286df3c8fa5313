"""Dockerfiles, compose files and env files, as people write them."""

import pytest

from dagfix.errors import DagfixError
from dagfix.project.containers import airflow_containers, describes_container
from dagfix.project.env_files import read_env_file
from dagfix.project.layout import Layout
from dagfix.project.walk import list_files
from evidence.projects import write

DOCKERFILE = """\
ARG VERSION=2.10.5
FROM python:3.9 AS tools
ENV NOT_KEPT=1
FROM --platform=linux/amd64 apache/airflow:${VERSION}-python${PYTHON:-3.12} AS final
ARG TOKEN
ENV STAGE="pre prod" \\
    # a comment inside
    CONFIG=$AIRFLOW_HOME/conf/a.yaml SECRET=${TOKEN}
ENV PYTHONPATH "${PYTHONPATH}:/opt/airflow/lib"
COPY --chown=airflow:root requirements/base.txt requirements.txt
COPY ["conf", "conf/"]
RUN apt-get install -y gcc && python -m pip install --user \\
    "six>=1.16" -r requirements.txt; echo done
RUN <<EOF
uv pip install humanize
EOF
"""
COMPOSE = """\
x-common: &common
  build: .
  environment:
    STAGE: prod
    FLAG: yes
    RATE: 1.10
    DEFAULTED: ${UNSET:-a b}
    FROM_HOST: ${HOME}/x
    PASSED_THROUGH:
    PRICE: $$5
    _PIP_ADDITIONAL_REQUIREMENTS: ${MORE:-redis==5.0 lxml}
  volumes: ["${PROJECT:-.}/dags:/opt/airflow/dags:ro", "logs:/opt/airflow/logs"]
services:
  postgres: {image: postgres, environment: [POSTGRES_PASSWORD=secret]}
  airflow-scheduler: *common
"""
FILES = {"dags/a.py": "", "conf/a.yaml": "", "requirements/base.txt": ""}


def containers(root, files):
    write(root, FILES | files)
    layout = Layout(root, (root / "dags",), (), (root,))
    return airflow_containers(layout, list_files(root, [root], describes_container).files)


def values(container):
    return {name: stated.value for name, stated in container.variables.items()}


@pytest.mark.parametrize("saved", [DOCKERFILE, "\ufeff" + DOCKERFILE.replace("\n", "\r\n")])
def test_a_dockerfile(tmp_path, saved):
    [container] = containers(tmp_path, {"docker/Dockerfile": saved})
    assert container.image == "apache/airflow:2.10.5-python3.12"
    assert values(container) == {
        "STAGE": "pre prod",
        "CONFIG": "/opt/airflow/conf/a.yaml",
        "PYTHONPATH": "/opt/airflow/lib",
    }
    assert [install.arguments for install in container.pip_installs] == [
        ("--user", "six>=1.16", "-r", "requirements.txt"),
        ("humanize",),
    ]
    assert container.source_of(container.workdir / "requirements.txt") == tmp_path / "requirements/base.txt"
    assert container.source_of(container.workdir / "conf/a.yaml") == tmp_path / "conf/a.yaml"


def test_a_compose_service_stands_on_its_dockerfile_and_under_its_override(tmp_path):
    override = "services: {airflow-scheduler: {environment: [ADDED=1, CONFIG]}}"
    container, _ = containers(
        tmp_path, {"Dockerfile": DOCKERFILE, "compose.yml": COMPOSE, "compose.override.yml": override}
    )
    assert values(container) == {
        "STAGE": "prod",
        "FLAG": "yes",
        "RATE": "1.10",
        "DEFAULTED": "a b",
        "PRICE": "$5",
        "ADDED": "1",
        "PYTHONPATH": "/opt/airflow/lib",
    }
    assert container.pip_installs[-1].arguments == ("redis==5.0", "lxml")
    assert container.source_of(container.workdir / "dags/a.py") == tmp_path / "dags/a.py"


def test_other_containers_and_broken_files_are_passed_over(tmp_path):
    files = {
        "web/Dockerfile": "FROM node\nENV A=1",
        "compose.yaml": "services: [",
        "docker-compose.yml": "services: {a: {extends: a}, b: 3, airflow: {build: [1], volumes: [{}, 4, '']}}",
        "tests/Dockerfile": "FROM apache/airflow:2.1.0\nCOPY\nCOPY **x y\nENV 'open",
        "deploy/Dockerfile": "FROM apache/airflow:2.9.0",
    }
    assert [it.image for it in containers(tmp_path, files)] == ["apache/airflow:2.9.0"] * 2 + ["apache/airflow:2.1.0"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_env_file(tmp_path, monkeypatch, encoding):
    monkeypatch.setenv("OWN", "secret")
    text = """A=1 # why\r\n\r\nexport B="x ${A}"\r\nC='${A}'\r\nD=${OWN}\r\nOWN\r\nE={"a": "b"}\r\n"""
    (tmp_path / "env").write_bytes(text.encode(encoding))
    assert read_env_file(tmp_path / "env") == {"A": "1", "B": "x 1", "C": "${A}", "D": "", "E": '{"a": "b"}'}


def test_a_bad_line_of_an_env_file_is_named_but_not_quoted(tmp_path):
    with pytest.raises(DagfixError, match=r"env:3: expected KEY=value$"):
        read_env_file(write(tmp_path, {"env": 'A=1\n\nB="hunter2\n'}) / "env")
