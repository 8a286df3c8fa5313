"""What proof and timing find.

Paths are as reports show them, relative to the project root. Seconds are wall time unless a name says CPU.
Nothing here holds the value of a Variable or a Connection, so all of it may be printed and stored.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from dagfix.rewrite.engine.outcome import Finding
from dagfix.words import duration

Verdict = Literal["faster", "slower", "same", "unmeasured"]
Proof = Literal["same", "different", "unproved"]


@dataclass(frozen=True)
class Site:
    path: str
    line: int

    @classmethod
    def of(cls, pair: list[str | int] | None) -> "Site | None":
        """From the probe's form."""
        return cls(str(pair[0]), int(pair[1] or 1)) if pair else None

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


@dataclass(frozen=True)
class Estimate:
    """A typical time, or difference of times, with its 95% interval."""

    seconds: float
    low: float
    high: float
    samples: int


@dataclass(frozen=True)
class Cost:
    """A part of one file's parse time. The parts of a file do not overlap."""

    kind: Literal["import", "line", "airflow"]
    label: str
    """The module imported, the line's code, or what Airflow itself was doing."""
    seconds: float
    site: Site | None = None
    calls: int = 0
    """How often a line ran in the parse."""
    lookups: int = 0
    builds_tasks: bool = False
    """Most of the line's time is Airflow's, building a DAG or a task."""


@dataclass(frozen=True)
class LoadFailure:
    cause: str
    cure: str
    site: Site | None = None


@dataclass(frozen=True)
class NetworkAttempt:
    call: str
    """Such as "socket.getaddrinfo". The address is left out, since it may come from a Connection."""
    site: Site | None


@dataclass(frozen=True)
class DagFacts:
    dag_id: str
    tasks: int
    paused_on_creation: bool = False
    """Only where the DAG itself says so."""
    ended: str | None = None
    """Its end date, as YYYY-MM-DD, if that has passed."""


@dataclass(frozen=True)
class Parse:
    """One version of one file, as Airflow parses it."""

    failure: LoadFailure | None = None
    warm: Estimate | None = None
    """In a fork of the DAG processor, with what that has pre-imported. None if not timed."""
    cpu_seconds: float | None = None
    cold_seconds: float | None = None
    """On a worker, which pre-imports nothing: one sample, or the warm load and the imports that it was spared."""
    variable_lookups: int = 0
    connection_lookups: int = 0
    costs: tuple[Cost, ...] = ()
    """Largest first. Airflow's own are given only for files that take clearly longer than the floor."""
    network: tuple[NetworkAttempt, ...] = ()
    dags: tuple[DagFacts, ...] = ()


@dataclass(frozen=True)
class Difference:
    """`text` is a whole phrase, such as "timeout was 604800, is 86400"."""

    dag_id: str | None
    task_id: str | None
    field: str
    """An argument's name, or one of "load", "dag", "task", "operator", "task_id", "upstream", "keys" and "names"."""
    text: str
    intended: bool = False

    def __str__(self) -> str:
        where = ".".join(part for part in (self.dag_id, self.task_id) if part)
        return f"{where}: {self.text}" if where else self.text


@dataclass(frozen=True)
class Unsteady:
    """A field that differs between two loads of the same code. Airflow stores the DAG anew each time."""

    dag_id: str | None
    task_id: str | None
    """The first that has it."""
    field: str
    source: Literal["clock", "random"]
    site: Site
    """The line that reads the clock, or draws the random value."""


@dataclass(frozen=True)
class Doubt:
    """Why something is not proved, and what would prove it."""

    cause: str
    cure: str
    path: str | None = None
    """For a change: the DAG file that `cause` speaks of."""

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}" if self.path else self.cause


@dataclass(frozen=True)
class FileEvidence:
    path: str
    before: Parse | None
    """None if Airflow did not parse the file then. It counts as 0 s."""
    after: Parse | None
    """None if Airflow no longer parses the file: it is ignored, or gone. It counts as 0 s."""
    verdict: Verdict = "unmeasured"
    change: Estimate | None = None
    """After minus before, from paired samples."""
    proof: Proof = "unproved"
    differences: tuple[Difference, ...] = ()
    touched: bool = True
    """False if neither the file nor a local module that it loads has changed."""
    loads: tuple[str, ...] = ()
    """The project's files that it loaded, before or after, itself included. Ties a change to its proof."""
    unproved_because: str = ""
    unmeasured_because: str = ""
    unchecked: tuple[str, ...] = ()
    """What the proof could not compare, such as a field that differs between two loads of the same code."""
    edited_functions: tuple[str, ...] = ()
    """Those that a task can call. The names that they use were checked, but they were not run."""
    cure: str = ""
    """What would prove it, if it is unproved."""
    has_dags: bool = True
    """False if no DAG was compared. The proof of a helper module is "same", and proves no change."""
    unsteady: tuple[Unsteady, ...] = ()

    @property
    def failed_side(self) -> Literal["before", "after", "both"] | None:
        before, after = (bool(parse and parse.failure) for parse in (self.before, self.after))
        return "both" if before and after else "before" if before else "after" if after else None

    @property
    def is_helper(self) -> bool:
        return self.proof == "same" and not self.has_dags

    @property
    def before_seconds(self) -> float | None:
        return self._seconds(self.before)

    @property
    def after_seconds(self) -> float | None:
        return self._seconds(self.after)

    def _seconds(self, parse: Parse | None) -> float | None:
        if self.verdict == "unmeasured":
            return None
        return parse.warm.seconds if parse and parse.warm else 0.0


@dataclass(frozen=True)
class Totals:
    """One parse pass over the files that were timed."""

    files: int
    before_seconds: float
    after_seconds: float
    change: Estimate
    verdict: Verdict
    before_cpu_seconds: float
    after_cpu_seconds: float


@dataclass(frozen=True)
class GraphNode:
    task_id: str
    """A SubDAG's tasks are prefixed with the id of its operator, which is a node too."""
    operator: str
    group: str | None = None
    """The id of the TaskGroup or SubDagOperator that holds it."""
    added: bool = False
    """A gate or a join."""


@dataclass(frozen=True)
class TaskGraph:
    nodes: tuple[GraphNode, ...]
    edges: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Migration:
    """A DAG that had SubDAGs."""

    path: str
    dag_id: str
    before: TaskGraph
    after: TaskGraph
    renames: tuple[tuple[str, str], ...]
    """Each moved task's old and new `dag_id.task_id`."""


@dataclass(frozen=True)
class Rejection:
    """A change that was dropped. `path` is the DAG file in which `differences` showed."""

    finding: Finding
    path: str
    differences: tuple[Difference, ...]

    @property
    def reason(self) -> str:
        more = f" (and {len(self.differences) - 1} more)" if len(self.differences) > 1 else ""
        return f"{self.path}: {self.differences[0]}{more}"


@dataclass(frozen=True)
class Slowdown:
    """A change that was dropped, since it made a pass slower."""

    finding: Finding
    seconds: float
    files: tuple[str, ...]
    """Those that were timed to find it, and that took `seconds` longer together."""

    def __str__(self) -> str:
        return f"with it, {', '.join(self.files)} took {duration(self.seconds)} longer"


@dataclass(frozen=True)
class ChangeVerdict:
    """What the proof makes of one approved change."""

    finding: Finding
    status: Literal["proved", "unproved", "held_back", "rejected"]
    """Only the first two are written, and "unproved" only where the user has allowed it."""
    files: tuple[str, ...] = ()
    """The DAG files that prove it, or else those that stand in the way."""
    doubt: Doubt | None = None
    """None only if it is proved."""


AllowUnproved = Callable[[Sequence[ChangeVerdict]], Sequence[ChangeVerdict]]
"""Picks, from changes that are not proved, those to write all the same."""


def allow_none(unproved: Sequence[ChangeVerdict]) -> Sequence[ChangeVerdict]:
    return ()


def allow_all(unproved: Sequence[ChangeVerdict]) -> Sequence[ChangeVerdict]:
    return unproved


@dataclass(frozen=True)
class Configured:
    """One of Airflow's options, in seconds."""

    seconds: float
    option: str
    """As this Airflow spells it, such as "[scheduler] min_file_process_interval"."""
    origin: str | None = None
    """The project's file that sets it; None for Airflow's default."""


@dataclass(frozen=True)
class Conditions:
    """Where and how the files were loaded."""

    airflow_version: str
    python_version: str
    python: str
    import_roots: tuple[str, ...]
    isolation: str | None
    """How the network was closed, such as "network namespace"; None if it was open."""
    placeholder_variables: tuple[str, ...]
    """Keys that had neither a value nor a default. If there are any, Jinja inside values was not checked."""
    placeholder_connections: tuple[str, ...]
    parse_interval: Configured
    list_interval: Configured
    import_timeout: Configured
    notes: tuple[str, ...] = ()
    """Whole sentences on what limits this evidence."""
    lookup_seconds: float | None = None
    """What one look-up costs in production, if the user has said so."""
    old_airflow_version: str | None = None
    """Where the old code ran on another Airflow than the new."""

    @property
    def versions(self) -> str:
        return " and ".join(filter(None, (self.old_airflow_version, self.airflow_version)))

    def cpu_hours_per_day(self, cpu_seconds_per_pass: float) -> float:
        """If the processor keeps up with `min_file_process_interval`."""
        return cpu_seconds_per_pass * 24 / max(self.parse_interval.seconds, 1)


@dataclass(frozen=True, kw_only=True)
class _Timed:
    fixed_seconds: float | None = None
    """What the real processor spends on each file beyond its warm parse."""

    def with_fixed(self, seconds: float | None) -> float | None:
        """One file's time as the real processor takes it. A file that is not parsed takes none."""
        return seconds + (self.fixed_seconds or 0) if seconds else seconds


@dataclass(frozen=True)
class Evidence(_Timed):
    """The result of `apply` and of `compare`."""

    conditions: Conditions
    files: tuple[FileEvidence, ...]
    total: Totals | None = None
    """None if nothing was timed."""
    floor: Estimate | None = None
    """One empty DAG."""
    migrations: tuple[Migration, ...] = ()
    rejected: tuple[Rejection, ...] = ()
    verified: bool = True
    """False with --no-verify: the files were loaded but not compared."""
    measured: bool = True
    changes: tuple[ChangeVerdict, ...] = ()
    """For `apply` with the proof on: every change that was approved."""
    interrupted: bool = False
    """The timing was, so there is none. The proof is whole."""
    slowdowns: tuple[Slowdown, ...] = ()

    def with_status(self, status: str) -> list[ChangeVerdict]:
        return [verdict for verdict in self.changes if verdict.status == status]

    @property
    def uncompared(self) -> list[FileEvidence]:
        """What has changed, or loads something that has, and could not be compared. Without the proof, or loaded."""
        if self.verified:
            return [file for file in self.files if file.touched and file.proof == "unproved"]
        return [file for file in self.files if file.touched and file.failed_side == "both"]

    @property
    def different(self) -> list[FileEvidence]:
        return [file for file in self.files if file.proof == "different"]

    @property
    def shows_nothing(self) -> bool:
        return all(f.proof == "unproved" or f.is_helper for f in self.files) if self.verified else self.total is None

    def slower_than(self, percent: float) -> bool:
        """Whether a parse pass is measurably slower, and by more than `percent`."""
        total = self.total
        if total is None or total.verdict != "slower":
            return False
        return total.change.seconds > total.before_seconds * percent / 100


@dataclass(frozen=True)
class MeasuredFile:
    path: str
    parse: Parse
    verdict: Literal["faster", "slower", "same", "new", "unmeasured"]
    previous_seconds: float | None = None
    skipped: bool = False
    """Unchanged, so `parse` holds the figures of an earlier run."""

    @property
    def seconds(self) -> float | None:
        return self.parse.warm.seconds if self.parse.warm else None


@dataclass(frozen=True)
class Measurement(_Timed):
    """The result of `measure`."""

    conditions: Conditions
    files: tuple[MeasuredFile, ...]
    """In the order asked for; files that were not timed come last."""
    floor: Estimate | None
    previous_run: str | None = None
    """When the history was last added to, in ISO 8601."""

    @property
    def total_seconds(self) -> float:
        return sum(file.seconds or 0 for file in self.files)

    @property
    def total_cpu_seconds(self) -> float:
        return sum(file.parse.cpu_seconds or 0 for file in self.files)
