"""What DAG files find around them in the sandbox, on real Airflow. Each file asserts what it expects to see."""

import pytest

from cli.running import dagfix
from dagfix.evidence.environment.install import install
from dagfix.probe.jail import can_confine_writes
from evidence.projects import dag_file, write
from evidence.self_checking import checking, measured
from project.trees import commit_all

pytestmark = pytest.mark.airflow

DOCKERFILE = """\
FROM apache/airflow:2.11.0
ENV FROM_IMAGE=image OVERRIDDEN=image PYTHONPATH=/srv/lib
COPY shared /srv/lib
COPY conf/ /etc/shop/
"""
COMPOSE = """\
services:
  scheduler:
    build: .
    env_file: .env
    environment:
      OVERRIDDEN: compose
      SETTINGS: /etc/shop/settings.json
      OF_THE_HOST: ${OF_THE_HOST}
      TOKEN: sesame-4711
      AIRFLOW_VAR_REGION: north
      AIRFLOW_CONN_SHOP: postgres://real:real@db/shop
      AIRFLOW__CORE__DEFAULT_TASK_RETRIES: 7
      AIRFLOW__CORE__EXECUTOR: CeleryExecutor
      AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql://airflow:airflow@db/airflow
      AIRFLOW__SECRETS__BACKEND: no.such.Backend
    volumes: ["./dags:/opt/airflow/dags", "./conf:/opt/airflow/etc"]
"""
CHECKS = {
    "variables": """
        assert [os.getenv(key) for key in ("FROM_IMAGE", "OVERRIDDEN", "FROM_FILE", "FLAG")] == [
            "image", "compose", "a file", "a=b"]
        assert Variable.get("region") == "north"
    """,
    "withheld": """
        for key in ("OF_THE_HOST", "IN_DOTENV", "AIRFLOW_CONN_SHOP", "AIRFLOW__SECRETS__BACKEND"):
            assert os.getenv(key) is None
        assert "real" not in os.getenv("AIRFLOW__CORE__FERNET_KEY")
    """,
    "option": "assert Empty(task_id='alone').retries == 7",
    "path_in_a_value": "import subprocess; subprocess.run(['test', '-f', os.environ['SETTINGS']], check=True)",
    "path_in_code": """
        import glob, pathlib
        assert open("/etc/shop/settings.json").read() == pathlib.Path("/opt/airflow/etc/settings.json").read_text()
        assert "/opt/airflow/dags/option.py" in glob.glob("/opt/airflow/dags/*.py")
        assert os.listdir(os.path.join(os.environ["AIRFLOW_HOME"], "etc")) == ["settings.json"]
        os.makedirs("/opt/airflow/work/today", exist_ok=True)
        pathlib.Path("/opt/airflow/work/today/state").write_text("")
    """,
    "import_path": "import on_the_path, sys; sys.path.append('/opt/airflow/dags/deep'); import appended",
    "astro_connection": """
        assert BaseHook.get_connection("by_uri").host == "warehouse"
        assert BaseHook.get_connection("by_fields").port == 5432
    """,
}
CONNECTIONS = """\
airflow:
  connections:
    - {conn_id: by_uri, conn_uri: "postgres://warehouse/sales"}
    - {conn_id: by_fields, conn_type: postgres, conn_port: 5432.0}
"""


@pytest.mark.parametrize("airflow", ["airflow2", "airflow3"])
def test_the_container_as_its_files_describe_it(airflow, request, tmp_path):
    files = {
        "Dockerfile": DOCKERFILE,
        "compose.yaml": COMPOSE,
        ".env": "IN_DOTENV=1\nOF_THE_HOST=1",
        "given.env": '\ufeff# why\r\nexport FROM_FILE="a file"\r\nFLAG=file\r\nAIRFLOW__CORE__FERNET_KEY=real\r\n',
        "connections.yaml": CONNECTIONS,
        "conf/settings.json": "{}",
        "shared/on_the_path.py": "",
        "dags/deep/appended.py": "",
    }
    leaks = {"leaks": "raise ValueError(os.environ['TOKEN'][:6] + os.getenv('GIVEN').upper())"}
    project = write(tmp_path, files | checking(CHECKS | leaks))
    words = (
        "--env-file",
        "given.env",
        "--env",
        "FLAG=a=b",
        "--env",
        "GIVEN=hunter2",
        "--connections",
        "connections.yaml",
    )
    failures, done = measured(project, request.getfixturevalue(airflow), *words, OF_THE_HOST="1")
    assert "ValueError" in failures.pop("leaks.py")["cause"]
    assert failures == {f"{name}.py": None for name in CHECKS}
    assert "Not passed on, since the sandbox has its own: AIRFLOW__CORE__FERNET_KEY." in done.stderr
    assert not any(piece in (done.stdout + done.stderr).lower() for piece in ("sesame", "hunter2"))


def test_links_into_hidden_folders_as_git_sync_makes_them(airflow2, tmp_path):
    slow = dag_file("Python(task_id='t', python_callable=f)", "import pandas\ndef f():\n    return pandas.NA")
    project = write(tmp_path, {"dags/.worktrees/abc/a.py": slow, ".shared/b.py": dag_file()})
    (project / "dags/.worktrees/abc/.git").write_text("gitdir: ../../.git/worktrees/abc\n")
    (project / "dags/repo").symlink_to(".worktrees/abc")
    (project / "dags/b.py").symlink_to("../.shared/b.py")
    assert measured(project, airflow2)[0] == {"a.py": None, "b.py": None}
    assert measured(project, airflow2, folder="dags/repo")[0] == {"a.py": None}
    done = dagfix(project, "apply", "dags", "--airflow", str(airflow2), "--no-measure")
    assert done.returncode == 0, done.stderr
    assert "    import pandas" in (project / "dags/.worktrees/abc/a.py").read_text()
    assert (project / "dags/repo").is_symlink()


def test_what_git_ignores_can_be_read_but_is_not_copied_for_each_side(airflow2, tmp_path):
    check = f"""
        root = os.path.dirname(os.path.dirname(__file__))
        assert len(open(root + "/data/large.csv").read()) == 5_000_000
        open(root + "/data/small.csv", "a").close()
        paths = [os.path.join(at, name) for at, _, names in os.walk(root + "/../..") for name in names]
        copies = [path for path in paths if path.endswith((".csv", "run.log")) and not os.path.islink(path)]
        assert sum(map(os.path.getsize, copies)) < {1_000 if can_confine_writes() else 6_000_000}
    """
    data = {"data/large.csv": "x" * 5_000_000, "data/small.csv": "x", "logs/dag/run.log": "x" * 100_000}
    commit_all(project := write(tmp_path, {".gitignore": "data/\nlogs/\n", **data, **checking({"a": check})}))
    done = dagfix(project, "compare", "dags", "dags", "--airflow", str(airflow2), "--no-measure")
    assert done.returncode == 0, done.stderr


def test_the_limit_for_a_file_can_be_moved_and_the_file_keeps_its_profile(airflow2, tmp_path):
    project = write(tmp_path, checking({"slow": "import time\ntime.sleep(30)"}))
    failures, done = measured(project, airflow2, "--file-timeout", "2")
    assert failures["slow.py"]["cause"] == "it was still loading after 2 s"
    assert "--file-timeout" in failures["slow.py"]["cure"]
    assert "time.sleep(30)" in done.stdout


def test_a_run_stops_early_if_most_files_cannot_load(airflow2, tmp_path):
    checks = {f"a{n}": "import our_tools" for n in range(8)} | {f"b{n}": "os.getenv('STAGE').nope" for n in range(6)}
    project = write(tmp_path, checking(checks | {"fine": ""}))
    done = dagfix(project, "measure", "dags", "--airflow", str(airflow2))
    assert done.returncode == 1
    assert "stopped, since most DAG files do not load here" in done.stderr
    assert done.stderr.count("No module named 'our_tools'") == done.stderr.count("Install what provides") == 1
    assert "AttributeError" in done.stderr
    assert not (project / ".dagfix" / "history.sqlite").exists()
    assert measured(project, airflow2, "--keep-going")[0]["fine.py"] is None


def test_airflow_3_4(tmp_path):
    top = "import json\ndef f():\n    return json.dumps(1)\nBUCKET = Variable.get('bucket')"
    files = {
        "dags/a.py": dag_file("Bash(task_id='t', bash_command=f'ls {BUCKET}')", top),
        "dags/ignored.py": dag_file(),
        "dags/.airflowignore": "ignored.py",
        "dags/broken.py": dag_file(top="import our_tools"),
    }
    python, project = install("3.4.0b2"), write(tmp_path, files)
    failures, _ = measured(project, python)
    assert failures.pop("broken.py")["site"]["path"] == "dags/broken.py"
    assert failures == {"a.py": None}
    (project / "dags/broken.py").unlink()
    done = dagfix(project, "apply", "dags", "--airflow", str(python), "--no-measure")
    assert done.returncode == 0, done.stderr
    assert "var.value.bucket" in (project / "dags/a.py").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--env", "hunter2"), "--env takes KEY=VALUE"),
        (("--env-file", "missing.env"), "missing.env cannot be read"),
        (("--file-timeout", "0"), "above 0"),
        (("--file-timeout", "nan"), "above 0"),
        (("--python", "latest"), "such as 3.12"),
        (("--python", "3.12"), "--python needs --airflow VERSION"),
        (("--airflow", "1.10.15"), "is not supported"),
    ],
)
def test_bad_options_are_named(tmp_path, words, message):
    done = dagfix(write(tmp_path, checking({"a": ""})), "measure", "dags", *words)
    assert (done.returncode, message in done.stderr, "hunter2" in done.stderr) == (2, True, False)


def test_a_relative_path_is_found_from_the_folder_above_the_dags(airflow2, tmp_path):
    files = {"airflow/dags/a.py": dag_file(top="open('include/sources.json')"), "airflow/include/sources.json": ""}
    project = write(tmp_path, {**files, ".git/HEAD": ""})
    done = dagfix(project, "measure", "airflow/dags", "--airflow", str(airflow2), "--iterations", "1")
    assert done.returncode == 0, done.stdout
