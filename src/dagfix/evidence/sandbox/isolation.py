"""What the probe's process is given, and what it is kept from."""

import os
import shutil
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from dagfix.errors import DagfixError
from dagfix.evidence.environment.airflows import Airflow

# Only what Python and C libraries need to start. Anything else may be a credential.
_PASSED_ON = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONPATH")
_MACOS_PROFILE = "(version 1)(allow default)(deny network*)"


class NetworkOpenError(DagfixError):
    def __init__(self) -> None:
        super().__init__(
            "This system cannot close the network to DAG files, so none was run. "
            "Pass --allow-network to run them with it open."
        )


def launcher(close_network: bool) -> list[str]:
    """What starts the probe. On Linux that is nothing: the probe confines itself."""
    if close_network and sys.platform == "darwin" and shutil.which("sandbox-exec"):
        return ["sandbox-exec", "-p", _MACOS_PROFILE]
    return []


def writable(scratch_folder: Path, originals: Iterable[str]) -> list[str]:
    """Not /tmp, where the real project may lie. `multiprocessing` keeps its locks in /dev/shm."""
    shared_memory = [] if any(Path(root).is_relative_to("/dev/shm") for root in originals) else ["/dev/shm"]
    return [str(scratch_folder), "/dev/null", "/dev/zero", "/dev/full", "/dev/ptmx", "/dev/pts", *shared_memory]


def environment(airflow: Airflow, home: Path, options: Mapping[str, str]) -> dict[str, str]:
    """`options` are Airflow's, each as "section.name"."""
    passed = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    if "PYTHONPATH" in passed:
        passed["PYTHONPATH"] = os.pathsep.join(
            map(os.path.abspath, filter(None, passed["PYTHONPATH"].split(os.pathsep)))
        )
    # Two versions may share the home, and neither can read the other's files.
    own_files = home / f"airflow-{airflow.version}"
    section = "database" if airflow.release >= (2, 3) else "core"
    fixed = {
        f"{section}.sql_alchemy_conn": f"sqlite:///{own_files}.db",
        "core.load_examples": "False",
        "core.fernet_key": "",
        "core.dagbag_import_timeout": "0",  # the probe has its own limit, and needs the timer
        "logging.base_log_folder": str(home / "logs"),
    }
    return {
        **passed,
        **{f"AIRFLOW__{name.replace('.', '__').upper()}": value for name, value in {**options, **fixed}.items()},
        "PATH": os.pathsep.join([str(airflow.python.parent), passed.get("PATH", os.defpath)]),
        "HOME": str(home),
        "AIRFLOW_HOME": str(home),
        "AIRFLOW_CONFIG": f"{own_files}.cfg",
        "TMPDIR": str(home / "tmp"),
        "PYTHONUSERBASE": airflow.user_base,
        "PYTHONHASHSEED": "0",
        "PYTHONDONTWRITEBYTECODE": "1",  # until the probe has moved bytecode out of the user's environment
        # Cloud clients would otherwise ask the machine's metadata service for its credentials.
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_GCE_CHECK": "true",
        "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",
    }
