"""What the upgrade asks about a DAG: where it is made, what its schedule is, and in which time zone."""

import ast
from enum import Enum, auto

from dagfix.analysis.airflow.api import airflow_name
from dagfix.analysis.airflow.dags import Dags
from dagfix.analysis.flow.graph import FlowGraph
from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.flow.moments import NAIVE, zone_of
from dagfix.analysis.flow.strings import HOLE, known_text, pieces
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import last_name

SCHEDULES = ("schedule", "schedule_interval", "timetable")
HELPER = "with_data_intervals"
"""The function that `schedule` writes for a value that is known only when the DAG loads."""
UNPACKING_HELPER = "with_old_schedule"
"""The one for a dict of arguments that is given with `**`."""

_DELTAS = ("datetime.timedelta", "pendulum.duration", "pendulum.Duration", "dateutil.relativedelta.relativedelta")


class Kind(Enum):
    """Of a schedule."""

    NONE = auto()
    ONCE = auto()
    """Also `@continuous`."""
    ASSETS = auto()
    CRON = auto()
    DELTA = auto()
    TIMETABLE = auto()
    UNKNOWN = auto()


def dags_in(project: Project, module: Module) -> list[ast.expr]:
    """With the calls of a subclass that has no constructor of its own."""
    sites, found = project.fact(FlowGraph).sites, project.fact(Dags).in_module(module)
    for call in module.nodes(ast.Call):
        definition = project.classes.definition(call.func) if last_name(call.func)[:1].isupper() else None
        if definition and not sites.constructor(definition):
            bases = (base for owner in sites.lineage(definition) for base in owner.bases)
            found += [call] if any(airflow_name(project.names, base) == "DAG" for base in bases) else []
    return found


def unpacked_by(dag: ast.expr) -> list[ast.expr]:
    return [given.value for given in getattr(dag, "keywords", ()) if not given.arg]


def behind_helper(dag: ast.expr) -> ast.expr | None:
    """The dict that `UNPACKING_HELPER` is given, in a DAG that has been upgraded so."""
    match unpacked_by(dag):
        case [ast.Call(func=callee, args=[arguments, *_])] if last_name(callee) == UNPACKING_HELPER:
            return arguments
    return None


def schedules_of(project: Project, dag: ast.expr) -> list[ast.expr]:
    """As written, by keyword, through `**` or by position."""
    given = project.fact(Mappings).keywords(dag)
    by_position = dag.args[2:3] if isinstance(dag, ast.Call) and last_name(dag.func) != "__init__" else []
    return [*by_position, *(value for name in SCHEDULES for value in given.values.get(name, ()))]


def schedule_values(project: Project, dag: ast.expr) -> list[ast.AST]:
    """All that its schedule may be."""
    return [value for schedule in schedules_of(project, dag) for value in project.fact(Mappings).values(schedule)]


def kinds_of_dag(project: Project, dag: ast.expr) -> set[Kind]:
    """As on Airflow 2, where a DAG with no schedule runs daily."""
    given, written = project.fact(Mappings).keywords(dag), schedules_of(project, dag)
    found = {kind for schedule in written for kind in kinds_of(project, schedule)}
    if given.certain.isdisjoint(SCHEDULES) and not (isinstance(dag, ast.Call) and dag.args[2:3] and written):
        found.add(Kind.UNKNOWN if given.unreadable else Kind.DELTA)
    return found


def kinds_of(project: Project, schedule: ast.AST) -> set[Kind]:
    if isinstance(schedule, ast.Call) and last_name(schedule.func) == HELPER and schedule.args:
        return kinds_of(project, schedule.args[0])
    return {_kind(project, value) for value in project.fact(Mappings).values(schedule)}


def _kind(project: Project, value: ast.AST) -> Kind:
    match value:
        case ast.Constant(value=None):
            return Kind.NONE
        case ast.Constant(value="@once" | "@continuous"):
            return Kind.ONCE
        case ast.List() | ast.Tuple() | ast.Set() | ast.ListComp() | ast.BinOp(op=ast.BitOr() | ast.BitAnd()):
            return Kind.ASSETS
        case ast.Call(func=callee) if project.names.qualified(callee) in _DELTAS:
            return Kind.DELTA
        case ast.Call(func=callee) if name := _airflow_class(project, callee):
            return (
                Kind.TIMETABLE
                if name.endswith(("Timetable", "Schedule"))
                else Kind.ASSETS
                if name.startswith(("Dataset", "Asset"))
                else Kind.UNKNOWN
            )
        case ast.Constant(value=str()):
            return Kind.CRON
        case ast.expr() if pieces(value) is not None and " " in known_text(project.names, value).replace(HOLE, ""):
            return Kind.CRON
    return Kind.UNKNOWN


def _airflow_class(project: Project, callee: ast.expr) -> str:
    definition = project.classes.definition(callee)
    lineage = project.fact(FlowGraph).sites.lineage(definition) if definition else []
    candidates = [callee, *(base for owner in lineage for base in owner.bases)]
    return next(filter(None, (airflow_name(project.names, each) for each in candidates)), "")


def zone_of_dag(project: Project, dag: ast.expr) -> str | None:
    """`NAIVE` for the site's default, and None if it is not known, or not always the same."""
    mappings = project.fact(Mappings)
    given = mappings.keywords(dag)
    zones: set[str | None] = set()
    for entries in (given, mappings.nested(given, "default_args")):
        values = (value for written in entries.values.get("start_date", ()) for value in mappings.values(written))
        zones = {zone_of(project, value) for value in values}
        if "start_date" not in entries.certain:
            zones.add(None if entries.unreadable else NAIVE)
        if zones != {NAIVE}:
            break
    return next(iter(zones)) if len(zones) == 1 else None
