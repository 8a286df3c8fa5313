"""What in the project says how long a sensor is meant to wait. Lengths are in seconds, and infinite if unknown."""

import ast
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from dagfix.analysis.airflow.dags import Dags, Owners
from dagfix.analysis.airflow.edges import Edges, Wirings
from dagfix.analysis.airflow.ids import Ids
from dagfix.analysis.airflow.jinja import Node
from dagfix.analysis.airflow.task import Task
from dagfix.analysis.airflow.task_code import given_to_bases
from dagfix.analysis.airflow.tasks import Tasks
from dagfix.analysis.flow.backward import NONE
from dagfix.analysis.flow.durations import DAY, HOUR, UNITS, is_duration, seconds
from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.flow.strings import HOLE, may_equal
from dagfix.analysis.flow.values import follow
from dagfix.analysis.libraries.known_calls import Does
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import argument, function_around, last_name, parent, string_value
from dagfix_codemods.sensors.poke import Poke
from dagfix_codemods.sensors.retries import longest_pauses
from dagfix_codemods.sensors.settings import Settings
from dagfix_codemods.sensors.sites import Sensor, may_be_sensor

# What asks for a day of the week or month, or moves a date on to one.
_CALENDAR_PARTS = frozenset({"weekday", "isoweekday", "day_of_week", "isocalendar", "day"})
_CALENDAR_JUMPS = frozenset({"next", "end_of", "last_of", "monthrange"})
# In SQL or a shell: `+ interval '3 days'`, `date_add(d, interval 3 day)`, `date -d "+3 days"`, `dateadd(day, 3, d)`.
_UNIT = r"(?P<unit>hour|day|week|month)"
_ADDED_IN_TEXT = (
    re.compile(rf"(?:\+|add\([^()]{{0,80}},)\s*(?:interval\s*)?'?(?P<count>\d{{1,6}})'?\s*{_UNIT}", re.IGNORECASE),
    re.compile(rf"add\(\s*'?{_UNIT}s?'?\s*,\s*(?P<count>\d{{1,6}})", re.IGNORECASE),
)


def signs_of_waiting(poke: Poke, settings: Settings) -> Iterator[float]:
    project, sensor = poke.project, poke.sensor
    yield longest_pauses(project, settings) or 0
    yield from _own_signs(poke, settings)
    for dag in sensor.dags.found:
        yield project.fact(_Runs).longest_sla(dag, project.fact(_Runs).made_at(sensor.dags))
    own_interval = min(filter(None, project.fact(Dags).intervals(sensor.dags)), default=0)
    for dag in project.fact(_Runs).awaited_by(sensor):
        yield project.fact(_Runs).length(dag)
        yield (project.fact(Dags).intervals(Owners((dag,)))[0] or 0) - own_interval


def run_limit(project: Project, dag: ast.expr) -> float:
    """Its `dagrun_timeout`, or 0."""
    return _longest(project, project.fact(Mappings).keywords(dag).values.get("dagrun_timeout", ()))


def clock_wait(sensor: Sensor, settings: Settings) -> float:
    """The longest that a sensor of the clock can take. A subclass of the project may work out any time."""
    profile, project = sensor.profile, sensor.project
    if profile is None or not profile.waits_for_clock:
        return 0
    if sensor.definition is None and profile.name.startswith(("TimeDeltaSensor", "WaitSensor")):
        return max(settings.numbers("delta" if "delta" in profile.parameters else "time_to_wait") or {0}) or math.inf
    if sensor.definition is not None or not profile.name.startswith("TimeSensor"):
        return math.inf
    latest = 0.0
    for written in sensor.settings.values.get("target_time", (NONE,)):
        for time in project.fact(Mappings).values(written):
            is_plain = isinstance(time, ast.Call) and project.names.qualified(time.func) == "datetime.time"
            hour = argument(time, 0, "hour") if is_plain and isinstance(time, ast.Call) else None
            latest = max([latest, *((hour and seconds(project, hour)) or [math.inf])])
    # To the end of that hour, on a day on which the clocks go back.
    return (latest + 2) * HOUR


def _own_signs(poke: Poke, settings: Settings) -> Iterator[float]:
    """It waits for a later run, for the data of a later day, or for time to pass."""
    if min(settings.numbers("execution_delta") or {0}) < 0:
        yield math.inf
    if poke.sensor.profile and poke.sensor.profile.waits_for_clock:
        return
    reads_clock = any(effect.does & Does.READS_CLOCK for effect in poke.effects)
    for node in poke.nodes:
        if isinstance(node, ast.Call):
            yield _shift_in_code(poke, node, reads_clock)
        elif isinstance(node, ast.Attribute) and node.attr in _CALENDAR_PARTS and reads_clock and _is_compared(node):
            yield math.inf
        elif isinstance(node, ast.Compare) and reads_clock:
            yield _age_awaited(poke.project, node)
        elif text := string_value(node):
            yield _shift_in_text(text)
    for template in poke.templates:
        yield _shift_in_text(template.text)
        yield from (_shift_in_template(poke, node) for node in template.nodes if node.kind == "Call")


def _shift_in_code(poke: Poke, call: ast.Call, reads_clock: bool) -> float:
    """How far it may move a date forward. Compared with the clock, any length may be one that has to pass."""
    project, name = poke.project, last_name(call.func)
    if is_duration(project, call):
        holders = project.fact(Mappings).graph.holders(call)
        if any(holder in poke.sensor.settings.values.get("execution_delta", ()) for holder in holders):
            return 0
        uses = [holder for holder in holders if isinstance(parent(holder), ast.BinOp | ast.Compare)]
        is_taken_off = bool(uses) and all(_is_subtracted(use) for use in uses) and not reads_clock
        lengths = seconds(project, call)
        if lengths is None:
            return 0 if is_taken_off else _unknown_length([given.arg or "" for given in call.keywords])
        return max(-length if is_taken_off else length for length in lengths)
    if name == "ds_add" and (days := argument(call, 1, "days")):
        return max(seconds(project, days) or {math.inf}) * DAY
    if name == "add" and call.keywords and all(given.arg in UNITS for given in call.keywords):
        amounts = ((max(seconds(project, one.value) or {math.inf}), UNITS[one.arg or ""]) for one in call.keywords)
        return sum(amount * unit for amount, unit in amounts)
    return math.inf if name in _CALENDAR_JUMPS and isinstance(call.func, ast.Attribute) and call.args else 0


def _age_awaited(project: Project, test: ast.Compare) -> float:
    """As in `time.time() - written > 86400` and `(now - start).days >= 3`."""
    sides = [test.left, *test.comparators]
    values = [value for side in sides for value in project.fact(Mappings).values(side)]
    lengths = [length for side in sides for length in seconds(project, side) or ()]
    if any(last_name(value) == "days" for value in values):
        return max(lengths, default=math.inf) * DAY
    is_age = any(isinstance(node, ast.Sub) for value in values for node in ast.walk(value))
    return max(lengths, default=0) if is_age else 0


def _unknown_length(units: list[str]) -> float:
    """Nobody counts days in minutes."""
    return 0 if units and all(UNITS.get(unit, DAY) < HOUR for unit in units) else math.inf


def _is_subtracted(node: ast.AST) -> bool:
    outer = parent(node)
    return isinstance(outer, ast.BinOp) and isinstance(outer.op, ast.Sub) and outer.right is node


def _is_compared(node: ast.AST) -> bool:
    outer = parent(node)
    return isinstance(parent(outer) if isinstance(outer, ast.Call) and outer.func is node else outer, ast.Compare)


def _shift_in_text(text: str) -> float:
    shifts = (found for pattern in _ADDED_IN_TEXT for found in pattern.finditer(text))
    return max((int(found["count"]) * UNITS[f"{found['unit'].lower()}s"] for found in shifts), default=0)


def _shift_in_template(poke: Poke, call: Node) -> float:
    name = call.operand.name if call.operand else ""
    if call.operand and call.operand.kind == "Name" and poke.has_macro(name):
        # Any number that the project's own macro is given may count days.
        return max((one.value for one in call.all("args") if type(one.value) is int), default=0) * DAY
    if name == "ds_add" and (days := call.argument(1, "days")):
        return max(_numbers(days)) * DAY
    if name not in ("timedelta", "relativedelta", "duration", "add", "subtract"):
        return math.inf if name in _CALENDAR_JUMPS else 0
    is_taken_off = name == "subtract" or bool(call.outer and call.outer.kind == "Sub" and call.role == "right")
    amounts = [*zip(UNITS, call.all("args"), strict=False), *((one.name, one.inner[0]) for one in call.all("kwargs"))]
    total = 0.0
    for unit, amount in amounts:
        numbers = _numbers(amount)
        total += (-min(numbers) if is_taken_off else max(numbers)) * UNITS.get(unit, DAY)
    return math.inf if math.isnan(total) else total


def _numbers(node: Node) -> tuple[float, float]:
    """The least and the most that it may be. What is not known is taken to have the sign that is written."""
    node = node.stands_for or node
    if node.kind == "Neg" and node.operand:
        least, most = _numbers(node.operand)
        return -most, -least
    return (node.value, node.value) if node.kind == "Const" and isinstance(node.value, int | float) else (0, math.inf)


def _longest(project: Project, written: tuple[ast.expr, ...]) -> float:
    values = (value for node in written for value in project.fact(Mappings).values(node))
    given = (value for value in values if not (isinstance(value, ast.Constant) and value.value is None))
    return max((max(seconds(project, value) or {math.inf}) for value in given), default=0)


class _Runs:
    """How long the runs of the project's DAGs may take."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._tasks = project.fact(Tasks)
        self._lengths: dict[ast.expr, float] = {}
        self._slas: dict[ast.expr, list[tuple[frozenset[ast.expr], float]]] = {}

    def awaited_by(self, sensor: Sensor, argument_name: str = "external_dag_id") -> list[ast.expr]:
        """An id of which nothing is known is taken for that of a DAG elsewhere."""
        ids = self._project.fact(Ids)
        written = [value for key, value in given_to_bases(sensor.tasks[0]) if key == argument_name]
        written += sensor.settings.values.get(argument_name, ())
        wanted = {text for node in written for text in ids.texts(node)}
        named = (text for one in wanted - {HOLE} for text in self._candidates(one) if may_equal(text, one))
        return [dag for text in named for dag in self._by_id.get(text, ())]

    def _candidates(self, wanted: str) -> Iterable[str]:
        return self._by_id if HOLE in wanted else [wanted, *self._partly_known]

    @cached_property
    def _partly_known(self) -> list[str]:
        return [text for text in self._by_id if HOLE in text]

    @cached_property
    def _by_id(self) -> dict[str, list[ast.expr]]:
        found = defaultdict(list)
        for module in self._project.loaded_modules:
            for dag in self._project.fact(Dags).in_module(module):
                for text in self._project.fact(Ids).of_dag(dag) - {HOLE}:
                    found[text].append(dag)
        return found

    def longest_sla(self, dag: ast.expr, made_at: frozenset[ast.expr] = frozenset()) -> float:
        """One line in a helper may build every DAG. `made_at` then tells them apart, by the helper's calls."""
        if dag not in self._slas:
            written = ((task, task.settings.values.get("sla", ())) for task in self._tasks.of_dag(dag))
            self._slas[dag] = [
                (self.made_at(task.dags), _longest(self._project, slas)) for task, slas in written if slas
            ]
        return max((sla for other, sla in self._slas[dag] if made_at & other or not (made_at and other)), default=0)

    def made_at(self, dags: Owners) -> frozenset[ast.expr]:
        """The top-level calls that give the DAGs. Empty unless all are known."""
        calls = frozenset(follow(self._project.names, written) for written in dags.written)
        is_known = not dags.unknown and all(isinstance(call, ast.Call) and not function_around(call) for call in calls)
        return calls if is_known else frozenset()

    def length(self, dag: ast.expr) -> float:
        if dag not in self._lengths:
            self._lengths[dag] = 0  # DAGs may wait for each other
            allowed = {task: length for task in self._tasks.of_dag(dag) if (length := self._allowed(task))}
            edges = Edges(self._project.fact(Wirings), self._tasks.of_dag(dag)) if len(allowed) > 1 else None
            chain = _longest_chain(allowed, edges) if edges else sum(allowed.values())
            self._lengths[dag] = run_limit(self._project, dag) or max(chain, self.longest_sla(dag))
        return self._lengths[dag]

    def _allowed(self, task: Task) -> float:
        """What the author allows one task. A sensor with no timeout says nothing by that."""
        written = task.settings.values
        limit = _longest(self._project, written.get("execution_timeout", ()))
        sensor = Sensor(self._project, (task,))
        if not may_be_sensor(task) or sensor.profile is None:
            triggered = self.awaited_by(sensor, "trigger_dag_id") if "wait_for_completion" in written else []
            return max([limit, *map(self.length, triggered)])
        settings = Settings(sensor, sensor.profile)
        waits = [
            clock_wait(sensor, settings),
            *_own_signs(Poke(sensor), settings),
            *map(self.length, self.awaited_by(sensor)),
        ]
        return _longest(self._project, written.get("timeout", ())) or max(limit, *waits)


def _longest_chain(lengths: dict[Task, float], edges: Edges) -> float:
    ends: dict[Task, float] = {}

    def end_of(task: Task) -> float:
        if task not in ends:
            ends[task] = 0  # edges that cannot be followed run both ways
            before = [] if edges.escapes(task) else edges.upstream(task)
            ends[task] = lengths.get(task, 0) + max(map(end_of, before), default=0)
        return ends[task]

    return max(map(end_of, lengths))
