"""Writes the timetable that Airflow 2 made of a schedule."""

import ast
from functools import cached_property

from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.flow.moments import NAIVE
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import ancestors, first_line, keyword, last_name, module_of, parent
from dagfix.rewrite.edit import Editor, build
from dagfix.rewrite.edit.build import Expression
from dagfix.rewrite.edit.lazy import code
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.upgrade.dags import HELPER, UNPACKING_HELPER, Kind, kinds_of, unpacked_by, zone_of_dag
from dagfix_codemods.upgrade.fixes import crosses_to_3, current

_MODULE = "airflow.timetables.interval"
_SET_IT = "Set [scheduler] create_cron_data_intervals = True, or give a CronDataIntervalTimetable."
_HELPER_SOURCE = f'''\
def {HELPER}(schedule, start_date=None, default_args=None):
    """The timetable that Airflow 2 made of a cron string or a time span."""
    if isinstance(schedule, ({{timedelta}}, {{relativedelta}})):
        return {{delta}}(schedule)
    if not isinstance(schedule, str) or schedule in ("@once", "@continuous"):
        return schedule
    if not getattr(start_date, "tzinfo", None):
        start_date = (default_args or {{{{}}}}).get("start_date")
    if isinstance(start_date, str):
        start_date = {{pendulum}}.parse(start_date, tz={{default_zone}})
    zone = {{coerce}}(start_date).timezone if start_date else {{default_zone}}
    return {{cron}}(schedule, zone)
'''
_UNPACKING_SOURCE = f'''\
def {UNPACKING_HELPER}(arguments, **dates):
    """A DAG's arguments, with the timetable that Airflow 2 made of them."""
    names = ("timetable", "schedule_interval", "schedule")
    given = [arguments[name] for name in names if name in arguments]
    rest = {{{{key: value for key, value in arguments.items() if key not in names}}}}
    for key in rest.keys() & {{{{"start_date", "default_args"}}}}:
        dates[key] = rest[key]
    schedule = given[0] if given else {{timedelta}}(days=1)
    return {{{{**rest, "schedule": {HELPER}(schedule, **dates)}}}}
'''
_SOURCES = {HELPER: _HELPER_SOURCE, UNPACKING_HELPER: _UNPACKING_SOURCE}


class Timetables:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._has_helper: set[tuple[Editor, object, str]] = set()

    @cached_property
    def _altered(self) -> set[Kind]:
        """The kinds of value that mean something else on the target."""
        if not crosses_to_3(self._project):
            return set()
        config, name = self._project.workspace.airflow_config, ("scheduler", "create_cron_data_intervals")
        if (option := config.get(*name)) and option.switch is not None:
            # Turned off, it had already made cron strings what they now are.
            return set() if option.switch else {Kind.DELTA}
        return {Kind.CRON, Kind.DELTA, Kind.UNKNOWN}

    @property
    def are_kept_by_settings(self) -> bool:
        return not self._altered

    @property
    def alters_cron(self) -> bool:
        return Kind.CRON in self._altered

    def changes_meaning(self, value: ast.expr) -> bool:
        if isinstance(value, ast.IfExp):
            return self.changes_meaning(value.body) or self.changes_meaning(value.orelse)
        is_done = isinstance(value, ast.Call) and last_name(value.func) == HELPER
        return not is_done and not self._altered.isdisjoint(kinds_of(self._project, value))

    def daily(self, editor: Editor, near: ast.expr) -> Expression:
        day = build.call(editor.need(near, "datetime", "timedelta"), days=build.literal(1))
        return build.call(editor.need(near, _MODULE, "DeltaDataIntervalTimetable"), day) if self._altered else day

    def wrap(self, editor: Editor, dags: list[ast.expr], value: ast.expr) -> None:
        """`dags` are those that get the value."""
        kinds, zones = kinds_of(self._project, value), {zone_of_dag(self._project, dag) for dag in dags}
        zone = zones.pop() if len(zones) == 1 else None
        if kinds == {Kind.DELTA}:
            editor.replace(
                value, build.call(editor.need(value, _MODULE, "DeltaDataIntervalTimetable"), editor.keep(value))
            )
        elif kinds == {Kind.CRON} and zone is not None:
            editor.replace(value, _cron(editor, value, zone))
        elif isinstance(value, ast.IfExp) and zone is not None:
            for branch in filter(self.changes_meaning, (value.body, value.orelse)):
                self.wrap(editor, dags, branch)
        elif kinds == {Kind.CRON, Kind.NONE} and zone is not None and isinstance(value, ast.Name):
            editor.replace(
                value, build.template("{cron} if {value} else None", cron=_cron(editor, value, zone), value=value.id)
            )
        elif Kind.CRON not in self._altered:
            raise Blocked.at(
                value, "a schedule may run differently", "Give a timedelta as a DeltaDataIntervalTimetable."
            )
        else:
            dates = {} if zone == NAIVE else _dates(editor, dags, value, zone)
            editor.replace(value, build.call(self._helper(editor, value), editor.keep(value), **dates))

    def wrap_arguments(self, dag: ast.expr, editor: Editor) -> None:
        assert isinstance(dag, ast.Call)
        written = {name: keyword(dag, name) for name in ("start_date", "default_args")}
        dates = {name: _repeated(editor, value) for name, value in written.items() if value}
        (arguments,) = unpacked_by(dag)
        self._helper(editor, dag)
        editor.replace(
            arguments, build.call(self._helper(editor, dag, UNPACKING_HELPER), editor.keep(arguments), **dates)
        )

    def _helper(self, editor: Editor, near: ast.expr, helper: str = HELPER) -> str:
        module = module_of(near)
        if helper in module.scope.symbols or (editor, module, helper) in self._has_helper:
            return helper
        self._has_helper.add((editor, module, helper))
        # Above the first code that may use it, which is any that is not an import.
        users = [outer for outer in (near, *ancestors(near)) if parent(outer) is module.tree]
        later = [each for each in module.tree.body if isinstance(each, ast.FunctionDef | ast.ClassDef) or each in users]
        first = min(later, key=first_line)
        names = {
            "timedelta": editor.need(first, "datetime", "timedelta"),
            "relativedelta": editor.need(first, "dateutil.relativedelta", "relativedelta"),
            "delta": editor.need(first, _MODULE, "DeltaDataIntervalTimetable"),
            "cron": editor.need(first, _MODULE, "CronDataIntervalTimetable"),
            "coerce": current(editor, first, "airflow.utils.timezone.coerce_datetime"),
            "pendulum": editor.need(first, "pendulum"),
            "default_zone": editor.need(first, "airflow.settings", "TIMEZONE"),
        }
        source = _SOURCES[helper].format(**{key: code(name) for key, name in names.items()})
        editor.insert_above(first, *build.statements(source))
        editor.hold(first)
        return helper


def _cron(editor: Editor, value: ast.expr, zone: str) -> Expression:
    timezone = editor.need(value, "airflow.settings", "TIMEZONE") if zone == NAIVE else build.literal(zone)
    return build.call(editor.need(value, _MODULE, "CronDataIntervalTimetable"), editor.keep(value), timezone=timezone)


def _dates(editor: Editor, dags: list[ast.expr], value: ast.expr, zone: str | None) -> dict[str, Expression]:
    """The DAG's own arguments that say which time zone it is in."""
    dag, mappings = dags[0], editor.project.fact(Mappings)
    if not isinstance(dag, ast.Call) or dag not in ancestors(value):
        if zone is None:
            raise Blocked.at(value, "a schedule may run differently", _SET_IT)
        # Only its zone is looked at.
        return {"start_date": build.call(build.attribute(editor.need(value, "pendulum"), "now"), build.literal(zone))}
    found = {}
    for name in ("start_date", "default_args"):
        unpacked = [one.value for one in dag.keywords if not one.arg and not mappings.entries(one.value).lacks(name)]
        if written := keyword(dag, name):
            found[name] = _repeated(editor, written)
        elif len(unpacked) == 1:
            found[name] = build.call(build.attribute(_repeated(editor, unpacked[0]), "get"), build.literal(name))
        elif unpacked:
            raise Blocked.at(value, "a schedule may run differently", _SET_IT)
    return found


def _repeated(editor: Editor, node: ast.expr) -> Expression:
    """A copy of as much as may give the start date."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
        sides = [side for side in (node.left, node.right) if not isinstance(side, ast.Dict) or _dated(side)]
        copies = [_repeated(editor, side) for side in sides or [node.left]]
        return build.binary(copies[0], "|", copies[1]) if len(copies) == 2 else copies[0]
    for part in [held for _, held in _dated(node)] if isinstance(node, ast.Dict) else [node]:
        calls = (call for call in ast.walk(part) if isinstance(call, ast.Call))
        if any(last_name(call.func) in ("pop", "next") or keyword(call, "task_id") for call in calls):
            raise Blocked.at(node, "a schedule may run differently", _SET_IT)
    if isinstance(node, ast.Dict):
        return build.dictionary((editor.keep(key) if key else None, editor.keep(held)) for key, held in _dated(node))
    return editor.keep(node)


def _dated(node: ast.Dict) -> list[tuple[ast.expr | None, ast.expr]]:
    entries = zip(node.keys, node.values, strict=True)
    return [(key, held) for key, held in entries if getattr(key, "value", "start_date") == "start_date"]
