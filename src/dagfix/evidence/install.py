"""Installs a version of Airflow with uv, once, into dagfix's cache."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from uv import find_uv_bin

from dagfix.errors import DagfixError
from dagfix.evidence.options import SILENT, Progress
from dagfix.evidence.requirements import without_version

# An old Airflow does not start with today's libraries, so it gets those of a day soon after its last patch.
# Each row: the minor release, that day, and the first Python that it does not support.
_ERAS = {
    "2.0": ("2021-04-30", "3.9"),
    "2.1": ("2021-09-30", "3.9"),
    "2.2": ("2022-04-15", "3.10"),
    "2.3": ("2022-08-31", "3.11"),
    "2.4": ("2022-11-30", "3.11"),
    "2.5": ("2023-04-15", "3.11"),
    "2.6": ("2023-07-20", "3.11"),
    "2.7": ("2023-11-15", "3.12"),
    "2.8": ("2024-04-01", "3.12"),
    "2.9": ("2024-07-31", "3.13"),
    "2.10": ("2025-02-28", "3.13"),
    "2.11": (None, "3.13"),
    "3.0": ("2025-09-15", "3.13"),
}
_AIRFLOW_ITSELF = re.compile(r"apache[-_]airflow([-_](core|task[-_]sdk))?(?![\w.-])", re.IGNORECASE)


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dagfix"
    return Path(os.environ.get("DAGFIX_CACHE") or default).absolute()


def install(version: str, requirements: Sequence[str] = (), progress: Progress = SILENT) -> Path:
    """The interpreter of an environment with that Airflow. Several processes may ask at once."""
    digest = hashlib.sha256("\n".join(sorted(requirements)).encode()).hexdigest()[:10]
    folder = cache_folder() / f"airflow-{version}-{digest}"
    python, finished = folder / "bin" / "python", folder / "dagfix-note.txt"
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = Path(f"{folder}.lock").open("w")  # noqa: SIM115
    except OSError as error:
        raise DagfixError(f"Cannot write to {folder.parent}: {error.strerror}. DAGFIX_CACHE moves it.") from None
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (finished.exists() and python.exists()):
            try:
                finished.write_text(_build(folder, version, requirements, progress))
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise
    if note := finished.read_text():
        progress.note(note)
    return python


def _build(folder: Path, version: str, requirements: Sequence[str], progress: Progress) -> str:
    """Returns what the user should know about the result, if anything."""
    extent = f" and {len(requirements)} requirements" if requirements else ""
    progress.stage(f"Installing Airflow {version}{extent} into {folder.parent} (once)")
    minor = "2.11" if version == "2" else ".".join(version.split(".")[:2])
    day, too_new = _ERAS.get(minor, (None, "3.14"))
    oldest = "3.8" if minor.startswith("2.") and minor != "2.11" else "3.10"
    shutil.rmtree(folder, ignore_errors=True)
    if failure := _uv(folder.parent, ["venv", "--no-project", "--python", f">={oldest},<{too_new}", str(folder)]):
        raise DagfixError(
            f"Airflow {version} needs Python >={oldest},<{too_new} on PATH, or a download of it: {failure}"
        )

    airflow = f"apache-airflow=={version}" + (".*" if version.count(".") < 2 else "")
    pinned = [without_version(line) if _AIRFLOW_ITSELF.match(line) else line for line in requirements]
    unpinned = [without_version(line) for line in requirements]
    dates = [["--exclude-newer", day], []] if day else [[]]
    for date in dates:
        if not (failure := _install(folder, [airflow, *pinned], date)):
            return ""
    if pinned != unpinned:
        # uv keeps as many as it can of the pins that it finds in its output file.
        chosen = folder / "requirements.txt"
        chosen.write_text("\n".join(line for line in pinned if "==" in line))
        for date in dates:
            resolve = ["pip", "compile", "--python", str(folder), "--emit-index-url", "-o", str(chosen), *date, "-"]
            failure = _uv(folder.parent, resolve, "\n".join([airflow, *unpinned]))
            failure = failure or _install(folder, chosen.read_text().splitlines(), [])
            if not failure:
                chosen.unlink()
                return f"Some of the project's pins do not install with Airflow {version}, so those were changed."
    cure = "Choose the packages with --requirements FILE, or pass" if requirements else "You can also pass"
    raise DagfixError(f"Cannot install Airflow {version}: {failure} {cure} --airflow PYTHON.")


def _install(folder: Path, lines: list[str], options: list[str]) -> str:
    command = ["pip", "install", "--python", str(folder), "--compile-bytecode", *options, "-r", "-"]
    return _uv(folder.parent, command, "\n".join(lines))


def _uv(cwd: Path, arguments: list[str], stdin: str = "") -> str:
    """Returns the cause of a failure, in one line."""
    command = [find_uv_bin(), "--quiet", "--color", "never", *arguments]
    done = subprocess.run(command, cwd=cwd, input=stdin, capture_output=True, text=True, errors="replace")
    if done.returncode == 0:
        return ""
    words = re.sub(r"[^\x20-\x7e]", " ", done.stderr[max(done.stderr.find("error:"), 0) :]).split()
    return " ".join(words)[:400].removeprefix("error: ").rstrip(".") + "."
