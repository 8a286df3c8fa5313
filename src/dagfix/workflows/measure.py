"""Times a project as it is, and compares that with the last run."""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Literal

from dagfix.analysis.project import Project
from dagfix.errors import DagfixError
from dagfix.evidence.environment.airflows import Airflow
from dagfix.evidence.options import SILENT, EvidenceOptions, Progress
from dagfix.evidence.results import MeasuredFile, Measurement, Parse
from dagfix.evidence.sandbox.loads import Load
from dagfix.evidence.sandbox.session import Sandbox, open_sandbox
from dagfix.evidence.timing import stats, trend
from dagfix.evidence.timing.history import History, Record
from dagfix.evidence.timing.sampling import Timer


def measure(
    project: Project,
    airflow: Airflow,
    options: EvidenceOptions,
    progress: Progress = SILENT,
    *,
    iterations: int | None = None,
    order: Literal["asc", "desc"] = "desc",
    skip_unchanged: bool = False,
    reset_history: bool = False,
) -> Measurement:
    layout = project.layout
    history = History(layout.root, f"Airflow {airflow.version}, Python {airflow.python_version}, {airflow.python}")
    exports = [*project.workspace.variables_files, *filter(None, [options.connections_file])]
    earlier = {} if reset_history else history.latest()
    with open_sandbox(None, project, airflow, options, progress) as sandbox:
        paths = [path for path in sandbox.files("after") if layout.in_scope(layout.root / path)]
        if not paths:
            raise DagfixError("Airflow parses none of these files: none passes safe mode and .airflowignore.")
        known = {path: earlier[path] for path in paths if path in earlier}
        unchanged = {path for path in known if skip_unchanged and _is_current(known[path], layout.root, exports)}
        loads = _load(sandbox, [path for path in paths if path not in unchanged], progress)
        timer = _time(sandbox, loads, known, iterations, progress)
        parses = {path: timer.parse("after", path, load) for path, load in loads.items()}
        conditions = sandbox.conditions()
    records = {
        path: Record(
            parses[path],
            list(zip(sides["after"].seconds, sides["after"].cpu, strict=True)),
            _digests(layout.root, {path, *loads[path].files}),
            _floor_cpu(timer),
        )
        for path, sides in timer.samples.items()
    }
    history.add(records, reset_history)
    files = [_compared(path, parse, records.get(path), known.get(path)) for path, parse in parses.items()]
    files += [MeasuredFile(path, known[path].parse, "same", _seconds(known[path]), skipped=True) for path in unchanged]
    sign = -1 if order == "desc" else 1
    files.sort(key=lambda file: (file.seconds is None, sign * (file.seconds or 0), file.path))
    previous_run = max((record.started for record in known.values()), default=None)
    return Measurement(conditions, tuple(files), stats.duration(timer.floor.seconds), previous_run)


def _is_current(record: Record, root: Path, exports: list[Path]) -> bool:
    """Exports go by their time, since a digest of secrets must not be stored."""
    looks_up = record.parse.variable_lookups or record.parse.connection_lookups
    measured = datetime.fromisoformat(record.started).timestamp()
    has_new_values = looks_up and any(export.stat().st_mtime > measured for export in exports)
    return not has_new_values and record.digests == _digests(root, record.digests)


def _load(sandbox: Sandbox, paths: list[str], progress: Progress) -> dict[str, Load]:
    progress.stage("Loading the DAG files", len(paths))
    loads = {}
    for path in paths:
        loads[path] = sandbox.load_somehow("after", path, describe=False)
        progress.advance()
    return loads


def _time(
    sandbox: Sandbox, loads: dict[str, Load], earlier: dict[str, Record], iterations: int | None, progress: Progress
) -> Timer:
    def is_unclear(path: str) -> bool:
        seconds = timer.samples[path]["after"].seconds
        return path in earlier and trend.is_unclear(earlier[path], seconds, _floor_cpu(timer))

    timer = Timer(sandbox, progress)
    timer.run({path: ["after"] for path, load in loads.items() if not load.failure}, iterations)
    if iterations is None:
        timer.settle(lambda: filter(is_unclear, timer.samples))
    timer.run_cold(lambda _: True)
    return timer


def _compared(path: str, parse: Parse, now: Record | None, earlier: Record | None) -> MeasuredFile:
    if now is None or earlier is None:
        return MeasuredFile(path, parse, "new" if now else "unmeasured", _seconds(earlier))
    verdict = trend.trend(earlier, [wall for wall, _ in now.samples], now.floor_cpu_seconds)
    return MeasuredFile(path, parse, verdict, _seconds(earlier))


def _seconds(record: Record | None) -> float | None:
    return record.parse.warm.seconds if record and record.parse.warm else None


def _floor_cpu(timer: Timer) -> float:
    return stats.estimate(timer.floor.cpu).seconds


def _digests(root: Path, paths: Iterable[str]) -> dict[str, str]:
    files = {path: root / path for path in paths}
    return {
        path: hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else "" for path, file in files.items()
    }
