"""What `--airflow VERSION` installs beside Airflow."""

import socket
import subprocess

import pytest

from cli.running import dagfix
from dagfix.errors import DagfixError
from dagfix.evidence.environment.install import install
from dagfix.evidence.environment.known_modules import imported_modules, providers_for
from dagfix.evidence.environment.requirements import distribution
from evidence.projects import write
from evidence.self_checking import checking, measured

IMPORTS = """
import airflow.providers.ssh.hooks.ssh
from airflow.providers.microsoft.mssql.hooks.mssql import MsSqlHook
from airflow.providers.google.cloud.operators.gcs import GCSListObjectsOperator
from airflow.contrib.hooks.aws_hook import (
    AwsHook,
)
from airflow.kubernetes.secret import Secret
from airflow.operators.bash import BashOperator
# from airflow.providers.mysql.hooks.mysql import MySqlHook
"""
NEEDS_A_PROVIDER = """
from airflow import DAG
from airflow.providers.redis.operators.redis_publish import RedisPublishOperator

with DAG("publish", schedule=None):
    RedisPublishOperator(task_id="publish", channel="news", message="done")
"""


@pytest.fixture
def closed_url():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}/"


def test_imported_providers_become_extras():
    extras = providers_for(imported_modules(IMPORTS))
    names = ("amazon", "cncf-kubernetes", "google", "microsoft-mssql", "ssh")
    assert extras == [f"apache-airflow[{name}]" for name in names]


def test_the_standard_provider_is_named_in_full_since_airflow_2_has_no_extra_for_it():
    extras = providers_for(["airflow.providers.standard.operators.bash.BashOperator"])
    assert extras == ["apache-airflow-providers-standard"]


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("gdal[numpy]==3.1 ; os_name == 'posix'", "gdal"),
        ("own @ https://user:token@localhost/own.whl", "own"),
        ("git+https://user:token@localhost/team/own.git@fix/one#egg=own", "own.git"),
    ],
)
def test_a_requirement_is_named_without_its_url(line, name):
    assert distribution(line) == name


@pytest.mark.airflow
def test_a_provider_is_added_and_what_does_not_install_is_left_out(tmp_path, closed_url):
    requirements = f"six==1.16.0\nredis==0.0.0\nhumanize\nemoji @ git+{closed_url}gone.git\n"
    project = write(tmp_path / "shop", {"dags/publish.py": NEEDS_A_PROVIDER, "requirements.txt": requirements})
    done = dagfix(project, "measure", "dags", "--airflow", "2.11", DAGFIX_CACHE=str(tmp_path / "cache"))
    assert done.returncode == 0, done.stderr
    assert "Could not install emoji." in " ".join(done.stderr.split())
    [python] = tmp_path.glob("cache/*/bin/python")
    assert subprocess.check_output([python, "-c", "import humanize, six; print(six.__version__)"]) == b"1.16.0\n"


@pytest.mark.airflow
def test_nothing_is_installed_without_the_projects_own_index(tmp_path, monkeypatch, closed_url):
    monkeypatch.setenv("DAGFIX_CACHE", str(tmp_path))
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    with pytest.raises(DagfixError, match=r"Cannot install Airflow 2\.11"):
        install("2.11", [f"--extra-index-url {closed_url}", "six"])
    assert list(tmp_path.glob("*/bin/python")) == []


@pytest.mark.airflow
def test_a_pin_that_fits_is_kept_however_its_name_is_spelled(tmp_path, monkeypatch):
    monkeypatch.setenv("DAGFIX_CACHE", str(tmp_path))
    python = install("2.10", ["python_dateutil==2.8.2", "redis==0.0.0"])
    assert subprocess.check_output([python, "-c", "import dateutil; print(dateutil.__version__)"]) == b"2.8.2\n"


@pytest.mark.airflow
def test_known_packages_are_added_to_dagfixs_own_environment_and_no_other(tmp_path, airflow2):
    checks = {
        "known": "import xmltodict\nimport tabulate, unidecode",
        "unknown": "import pyfiglet",
        "unknown_first": "import pyfiglet, xmltodict, tabulate, unidecode, yaml",
        "old_pandas": "import pandas, sys\nassert sys.version_info[:2] == (3, 11)",
    }
    files = {"requirements/base.txt": "pandas==2.0.3", ".python-version": "3.11"}
    project, cache = write(tmp_path / "shop", files | checking(checks)), {"DAGFIX_CACHE": str(tmp_path / "cache")}
    failures, done = measured(project, "2.11", **cache)
    assert "No module named 'pyfiglet'" in failures.pop("unknown.py")["cause"]
    assert failures.pop("unknown_first.py"), "it has the imports of known.py too, and says nothing about them"
    assert failures == {"known.py": None, "old_pandas.py": None}
    assert "Some files did not load without numpy<2, unidecode, xmltodict." in done.stderr

    [used] = (path.parent for path in tmp_path.glob("cache/*/lib/*/site-packages/xmltodict.py"))
    assert any(used.glob("__pycache__/xmltodict.*.pyc"))
    assert not (used / "pandas/tests/__pycache__").exists()
    failures, done = measured(project, "2.11", **cache)
    assert (failures["known.py"], "Install" in done.stderr.partition("Loading on Airflow")[0]) == (None, False)
    assert "No module named 'xmltodict'" in measured(project, airflow2, **cache)[0]["known.py"]["cause"]


@pytest.mark.airflow
def test_one_recent_pin_does_not_bring_todays_versions_of_all_else(tmp_path, monkeypatch):
    monkeypatch.setenv("DAGFIX_CACHE", str(tmp_path))
    python = install("2.7.1", ["pandas==2.0.3", "numpy>=1.22", "tqdm==4.66.4", "protobuf"])
    versions = "import pandas, numpy, google.protobuf as p; print(numpy.__version__[0], p.__version__[0])"
    assert subprocess.check_output([python, "-c", versions]) == b"1 4\n"
