"""Finds the Airflow on which DAGs are proved and timed."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from dagfix.errors import DagfixError
from dagfix.project.environments import default_environments

# Reads metadata only: importing Airflow would create files in the user's AIRFLOW_HOME.
_INSPECT = """
import sys
del sys.path[0]
import json, os, platform, site
from importlib import metadata
found = [d for name in ("apache-airflow", "apache-airflow-core") for d in metadata.distributions(name=name)]
folders = [p for p in sys.path if os.path.basename(p) in ("site-packages", "dist-packages") and os.path.isdir(p)]
version = found[0].version if found else None
print(json.dumps([sys.executable, platform.python_version(), version, folders, site.getuserbase()]))
"""


@dataclass(frozen=True)
class Airflow:
    python: Path
    python_version: str
    version: str
    site_packages: tuple[Path, ...]
    user_base: str
    origin: str
    """How it was chosen, as printed."""

    @property
    def release(self) -> tuple[int, int]:
        major, minor = re.findall(r"\d+", self.version)[:2]
        return int(major), int(minor)


def is_version(choice: str) -> bool:
    """Such as "3", "2.11" or "3.4.0b2", as opposed to an interpreter. One that dagfix cannot run on is an error."""
    version = re.fullmatch(r"(\d+)(\.\d+(\.\d+((a|b|rc)\d+)?)?)?", choice)
    if version and version[1] not in ("2", "3"):
        raise DagfixError(f"Airflow {choice} is not supported; choose a version from 2.0 to 3.x, such as 2.11")
    return version is not None


def find_airflow(choice: str | None, root: Path) -> Airflow | None:
    """`choice` is an interpreter or an environment's folder. With none, it looks in the usual places."""
    if choice is not None:
        return airflow_of(_interpreter(choice), "--airflow")
    for folder, origin in default_environments(root):
        python = Path(sys.executable) if folder == Path(sys.prefix) else folder / "bin" / "python"
        try:
            if python.exists():
                return airflow_of(python, origin)
        except DagfixError:
            continue
    return None


def _interpreter(choice: str) -> Path:
    path = Path(choice).expanduser()
    if (path / "bin" / "python").exists():
        path = path / "bin" / "python"
    found = shutil.which(path if os.sep in str(path) else choice)
    if found is None:
        raise DagfixError(f"--airflow {choice} is neither a Python interpreter nor a version such as 2.11.")
    return Path(found).absolute()


def airflow_of(python: Path, origin: str) -> Airflow:
    try:
        done = subprocess.run([python, "-B", "-c", _INSPECT], stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
        executable, python_version, version, folders, user_base = json.loads(done.stdout.splitlines()[-1])
    except (OSError, ValueError, IndexError, TypeError, subprocess.TimeoutExpired):
        raise DagfixError(f"{python} did not run as Python 3.8 or later.") from None
    if version is None:
        raise DagfixError(f"{python} has no Airflow. Name one that has, or a version to install: --airflow 2.11.")
    airflow = Airflow(Path(executable), python_version, version, tuple(map(Path, folders)), user_base, origin)
    if airflow.release < (2, 0):
        raise DagfixError(f"{python} has Airflow {version}. Proof and timing need 2.0 or later: try --airflow 2.11.")
    return airflow
