"""Files load with no set-up, and one that misbehaves harms nothing. All are loaded in one run for each Airflow."""

import os
import select
import socket
import tempfile
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from dagfix.evidence.options import SILENT, EvidenceOptions
from dagfix.evidence.results import DagFacts, Site
from dagfix.evidence.sandbox.session import open_sandbox
from evidence.projects import FIRST_LINE, dag_file, project_at, write

pytestmark = pytest.mark.airflow

LOADS = {
    "number": dag_file("for n in range(int(Variable.get('n'))):\n    Empty(task_id=f't{n}')"),
    "stripped_number": dag_file(top="int(Variable.get('stripped').strip())"),
    "json": dag_file(
        "for table in C['tables']:\n    Empty(task_id=table['name'], retry_delay=datetime.timedelta(C['days']))",
        "C = Variable.get('config', deserialize_json=True)",
    ),
    "schedule": dag_file(arguments="schedule=Variable.get('when')"),
    "date": dag_file(top="datetime.datetime.strptime(Variable.get('day'), '%Y-%m-%d')"),
    "parts": dag_file(top="user, host, port = Variable.get('address').split(':')"),
    "stage": dag_file(top="{'dev': 1, 'live': 2}[Variable.get('stage')]"),
    "default": dag_file(top="assert Variable.get('unset', 'mine') == 'mine'"),
    "sets": dag_file(top="assert Variable.get('seen', 'no') == 'no'\nVariable.set('seen', 'yes')"),
    "environment": dag_file(top="import os\nos.environ['STAGE'] + os.getenv('REGION')\nassert not os.getenv('OTHER')"),
    "deployed_path": dag_file(top="open(Variable.get('home', '/opt/deployed/dags/') + 'sql/q.sql')"),
    "airflow_home": dag_file(top="import os\nopen(os.environ['AIRFLOW_HOME'] + '/dags/sql/q.sql')"),
    "roots": dag_file(top="import own_plugin, library.tools"),
    "no_credentials": dag_file(
        top="import os\nassert not os.getenv('AWS_SECRET_ACCESS_KEY') and not os.path.exists('.env')\n"
        "assert Variable.get('from_shell') != 'real'"
    ),
    "prints": dag_file(top="import os\nprint('{}' * 100_000)\nos.write(1, b'\\xff\\n')"),
    "waits_for_the_clock": dag_file(top="import time\nend = time.time() + 0.1\nwhile time.time() < end: pass"),
    "forks": dag_file(top="import os\nos.fork()"),
}
FAILS = {
    "hangs": ("import time; time.sleep(600)", "still loading after 5 s", "into a task"),
    "exits": ("import sys; sys.exit(3)", "SystemExit: 3", "__main__"),
    "quits": ("import os; os._exit(7)", "exit status 7", "Run the file"),
    "crashes": ("import os; os.abort()", "crashed the process", "Run the file"),
    "grows": ("bytearray(8 << 30)", "MemoryError", "4096 MB"),
    "reads_input": ("input()", "EOFError", "Correct the error"),
    "lacks_a_package": ("import not_installed", "No module named 'not_installed'", "--requirements"),
    "needs_a_value": ("assert Variable.get('mode')[::-1] == 'yx'", "AssertionError", "Variable mode a real value"),
    "syntax": ("def (", "SyntaxError", "Correct the syntax"),
}


@pytest.fixture(scope="module", params=["airflow2", "airflow3"])
def site(request, tmp_path_factory):
    """An open sandbox, a listener on loopback, and the user's own Airflow home."""
    root, home = tmp_path_factory.mktemp("loading"), tmp_path_factory.mktemp("home")
    python = request.getfixturevalue(request.param)
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        tempfile.TemporaryDirectory(dir=python.parent.parent.parent) as outside,
        pytest.MonkeyPatch.context() as patch,
    ):
        port = listener.getsockname()[1]
        address = f"struct.pack('=H', 2) + struct.pack('!H4B8x', {port}, 127, 0, 0, 1)"
        tops = {
            **{name: case[0] for name, case in FAILS.items()},
            "connects": f"import socket; socket.create_connection(('127.0.0.1', {port}))",
            "connects_from_c": "import ctypes, socket, struct; s = socket.socket()\n"
            f"assert ctypes.CDLL(None).connect(s.fileno(), {address}, 16) == -1",
            "leaves_a_daemon": "import os, subprocess\n"
            "child = subprocess.Popen(['sleep', '600'], start_new_session=True)\n"
            "open(os.environ['AIRFLOW_HOME'] + '/pid', 'w').write(str(child.pid))",
            "writes_outside": f"open({outside + '/file'!r}, 'w')",
            "ignored": "raise ValueError",
        }
        files = {f"dags/{name}_dag.py": text for name, text in LOADS.items()}
        files |= {f"dags/{name}_dag.py": dag_file(top=top) for name, top in tops.items()}
        files |= {
            "dags/old_dag.py": dag_file(arguments="end_date=START, is_paused_upon_creation=True"),
            "dags/.airflowignore": "ignored_dag.py\n",
            "dags/plain.py": "raise ValueError\n",
            "dags/sql/q.sql": "",
            "plugins/own_plugin.py": "",
            "library/tools.py": "",
            ".env": "PASSWORD=1\n",
        }
        write(root, files)
        with zipfile.ZipFile(root / "dags/packed.zip", "w") as archive:
            archive.writestr("packed_dag.py", dag_file())
        for name, value in {"AIRFLOW_HOME": home, "AIRFLOW_VAR_FROM_SHELL": "real", "AWS_SECRET_ACCESS_KEY": 1}.items():
            patch.setenv(name, str(value))
        project, airflow = project_at(root, python)
        with open_sandbox(None, project, airflow, EvidenceOptions(seconds_per_file=5), SILENT) as sandbox:
            yield SimpleNamespace(sandbox=sandbox, listener=listener, outside=Path(outside))
    assert not list(home.iterdir())
    assert not sandbox.scratch.folder.exists()


def parse(site, name):
    return site.sandbox.load_somehow("after", f"dags/{name}_dag.py", describe=False).parse()


@pytest.mark.parametrize("name", LOADS)
def test_loads(site, name):
    loaded = parse(site, name)
    assert (loaded.failure, [dag.dag_id for dag in loaded.dags]) == (None, ["d"])
    assert site.sandbox.sample("after", f"dags/{name}_dag.py"), "and again, when it is timed"


@pytest.mark.parametrize("name", FAILS)
def test_a_failure_has_a_cause_and_a_cure(site, name):
    failure = parse(site, name).failure
    assert FAILS[name][1] in failure.cause
    assert FAILS[name][2] in failure.cure
    if name not in ("quits", "crashes"):
        assert failure.site == Site(f"dags/{name}_dag.py", FIRST_LINE)


def test_only_what_airflow_parses_is_listed(site):
    files = site.sandbox.files("after")
    assert {"dags/old_dag.py", "dags/packed.zip"} <= set(files)
    assert not {"dags/ignored_dag.py", "dags/plain.py"} & set(files)
    assert site.sandbox.load("after", "dags/packed.zip", describe=True).description.keys() == {"d"}


def test_the_network_is_closed_to_python_and_to_c(site):
    connects = parse(site, "connects")
    assert [attempt.site for attempt in connects.network] == [Site("dags/connects_dag.py", FIRST_LINE)]
    assert "--allow-network" in connects.failure.cure
    assert parse(site, "connects_from_c").failure is None
    assert not select.select([site.listener], [], [], 0)[0]
    assert site.sandbox.conditions().isolation


def test_no_process_outlives_its_file(site):
    assert parse(site, "leaves_a_daemon").failure is None
    with pytest.raises(ProcessLookupError):
        os.kill(int((site.sandbox.scratch.home / "pid").read_text()), 0)


def test_nothing_is_written_outside(site):
    if site.outside.is_relative_to("/tmp") or any("writing outside" in n for n in site.sandbox.conditions().notes):
        pytest.skip("needs Landlock, and a cache outside /tmp")
    assert "PermissionError" in parse(site, "writes_outside").failure.cause
    assert not list(site.outside.iterdir())


def test_facts_for_advice(site):
    assert parse(site, "old").dags == (DagFacts("d", 0, paused_on_creation=True, ended="2024-01-01"),)
    assert site.sandbox.conditions().import_roots == ("plugins", "dags", ".")
