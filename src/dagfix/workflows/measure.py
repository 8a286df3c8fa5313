"""Times a project as it is, and compares that with the last run."""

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
from dagfix.evidence.timing.parses import dags_to_time_cold, parse_of
from dagfix.evidence.timing.sampling import USUAL_ROUNDS, Timer
from dagfix.evidence.timing.unchanged import Digests

# The samples stay in the history, so more time goes to them than in a comparison.
_PLAIN_PARSES = 7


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
        digests = Digests(layout.root, exports, sandbox)
        unchanged = {path for path in known if skip_unchanged and digests.still_hold(known[path])}
        loads = sandbox.first_loads([path for path in paths if path not in unchanged])
        timer = _time(sandbox, loads, known, iterations)
        parses = {path: parse_of(sandbox, "after", path, load, timer) for path, load in loads.items()}
        conditions = sandbox.conditions()
    records = {
        path: Record(
            parses[path],
            list(zip(sides["after"].seconds, sides["after"].cpu, strict=True)),
            digests.of(path, loads[path]),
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
    floor = stats.duration(timer.floor.seconds)
    return Measurement(conditions, tuple(files), floor, previous_run, fixed_seconds=timer.fixed_seconds)


def _time(sandbox: Sandbox, loads: dict[str, Load], earlier: dict[str, Record], iterations: int | None) -> Timer:
    def is_unclear(path: str) -> bool:
        seconds = timer.samples[path]["after"].seconds
        return path in earlier and trend.is_unclear(earlier[path], seconds, _floor_cpu(timer))

    timer = Timer(sandbox, _PLAIN_PARSES)
    timer.run({path: {"after": load} for path, load in loads.items() if not load.failure}, iterations or USUAL_ROUNDS)
    if iterations is None:
        timer.settle(lambda: filter(is_unclear, timer.samples))
    cold = dags_to_time_cold(sandbox, {path: {"after": loads[path]} for path in timer.samples})
    timer.run_cold(cold, lambda _: True)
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
