"""The sandbox keeps to itself, and leaves nothing behind, however a run ends."""

import os
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from cli.running import COMMAND, environment
from dagfix.probe.jail import can_confine_writes
from evidence.projects import dag_file, write
from evidence.self_checking import checking, measured

pytestmark = pytest.mark.airflow


def refused(code):
    return f"try:\n    {code}\nexcept OSError:\n    pass\nelse:\n    raise AssertionError"


@pytest.mark.skipif(not can_confine_writes(), reason="needs Landlock")
def test_a_project_under_tmp_cannot_be_written_to(airflow2):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        checks = {
            "by_python": f"open('{folder}/kept.txt', 'w').write('no'); open('{folder}/new.txt', 'w')",
            "by_a_shell": f"assert os.system('echo no > {folder}/kept.txt') and os.system('rm {folder}/kept.txt')",
            "own_files": f"os.makedirs('{folder}-own', exist_ok=True); open('{folder}-own/a', 'w')",
            "locks": "import multiprocessing; multiprocessing.Lock(); open(os.devnull, 'w')",
        }
        project = write(Path(folder), checking(checks) | {"kept.txt": "yes"})
        assert measured(project, airflow2)[0] == {f"{name}.py": None for name in checks}
        assert (project / "kept.txt").read_text() == "yes"
        assert not (project / "new.txt").exists()
        assert not os.path.exists(f"{folder}-own")


@pytest.mark.skipif(not os.path.exists("/proc"), reason="needs Linux")
def test_no_socket_can_hear_the_network(airflow2, tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.setblocking(False)
        cases = {
            "bound": refused("socket.socket(type=socket.SOCK_DGRAM).bind(('127.0.0.1', 0))"),
            "datagram": refused("_socket.socket(socket.AF_INET, socket.SOCK_DGRAM)"),
            "packet": refused("socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)"),
            "raw": refused("socket.socket(socket.AF_INET, socket.SOCK_RAW, 253)"),
            "statsd": "client = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)\n"
            + refused(f"client.sendto(b'x', {listener.getsockname()!r})"),
            "asyncio_pair": "import asyncio; asyncio.run(asyncio.sleep(0))",
        }
        project = write(tmp_path, checking({name: f"import socket, _socket\n{code}" for name, code in cases.items()}))
        assert measured(project, airflow2)[0] == {f"{name}.py": None for name in cases}
        with pytest.raises(BlockingIOError):
            listener.recv(1)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def running(tmp_path, airflow, files):
    (tmp_path / "tmp").mkdir()
    settings = environment(TMPDIR=str(tmp_path / "tmp"), DAGFIX_CACHE=str(tmp_path / "cache"))
    command = [*COMMAND, "measure", "dags", "--airflow", str(airflow)]
    with subprocess.Popen(command, cwd=write(tmp_path / "shop", files), env=settings) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGKILL])
def test_the_scratch_copy_is_removed_at_once_or_by_the_next_run(airflow2, tmp_path, number):
    waits = dag_file(top="import time\nopen(__file__ + '.began', 'w')\ntime.sleep(50)")
    with running(tmp_path, airflow2, {"dags/a.py": waits, "variables.json": '{"a": "secret"}'}) as process:
        wait_until(lambda: any(tmp_path.glob("tmp/*/project/shop/dags/a.py.began")))
        other = write(tmp_path / "other", {"dags/a.py": dag_file()})
        if number == signal.SIGKILL:
            measured(other, airflow2, TMPDIR=str(tmp_path / "tmp"))
            assert any(tmp_path.glob("tmp/*/project/shop/variables.json")), "a copy that is in use stays"
        process.send_signal(number)
        process.wait()
    if number == signal.SIGKILL:
        measured(other, airflow2, TMPDIR=str(tmp_path / "tmp"))
    assert list((tmp_path / "tmp").iterdir()) == []


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGKILL])
def test_uv_ends_with_dagfix(tmp_path, number):
    with socket.create_server(("127.0.0.1", 0)) as index:
        index.settimeout(120)
        files = {"dags/a.py": dag_file(), "requirements.txt": f"-i http://127.0.0.1:{index.getsockname()[1]}/"}
        with running(tmp_path, "2.11", files) as process, index.accept()[0] as from_uv:
            process.send_signal(number)
            from_uv.settimeout(10)  # uv itself would wait for longer
            while from_uv.recv(4096):
                pass
    assert not any(tmp_path.glob("cache/*/dagfix-note.txt"))


def test_a_full_temporary_disk_is_named_with_its_cure(airflow2, tmp_path):
    project = write(tmp_path / "shop", {"dags/a.py": dag_file(), "dags/data.csv": "x" * 3_000_000})
    (small := tmp_path / "small").mkdir()
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=1m none "$TMPDIR" && exec "$@"', "sh"]
    settings = environment(TMPDIR=str(small))
    if subprocess.run(["env", *mounted, "true"], env=settings, capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    command = [*mounted, *COMMAND, "measure", "dags", "--airflow", airflow2]
    done = subprocess.run(command, cwd=project, env=settings, capture_output=True, text=True)
    assert done.returncode == 2
    assert f"{small} has no room for a scratch copy of the project. Free some, or set TMPDIR" in done.stderr
