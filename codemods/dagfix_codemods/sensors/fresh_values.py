"""Values that a sensor is given once, and that each reschedule works out anew: it parses and renders again."""

import ast
from collections.abc import Iterator

from dagfix.analysis.airflow.jinja import Node, Template
from dagfix.analysis.flow.effects import Effect, Effects
from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.libraries.known_calls import Does, known_call
from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.tree import ancestors, call_of, last_name, parent, string_value
from dagfix_codemods.sensors.poke import Poke
from dagfix_codemods.sensors.state import callee_text, is_read_again

_FROM_THE_CLOCK = "it uses a time or a random value that each reschedule would work out anew"
_USE_A_TEMPLATE = "use a date of the run, such as {{ data_interval_end }}"
_BASELINE = "it compares with what was there when it started, which each reschedule would read anew"
_OWN_START = "it counts from its own start_date, which Airflow 3 moves at each reschedule"
_NAMED_BY_CHANCE = ("tempfile.mk", "tempfile.Temporary", "tempfile.NamedTemporary")
_JINJAS_OWN = ("range", "dict", "namespace", "cycler", "joiner")
_TASK_INSTANCE = ("ti", "task_instance")
# What Airflow's `macros` are.
_MODULES = {"datetime": "datetime.datetime", "time": "time", "uuid": "uuid", "random": "random.random"}
_STEADY = ("ds_add", "ds_format", "ds_format_locale", "XComArg")
_STEADY_MACROS = (*_STEADY, "timedelta", "dateutil", "json", "yaml", *_MODULES)


def values_worked_out_anew(poke: Poke) -> Iterator[Obstacle]:
    for effect in _before_the_pokes(poke):
        as_plain = known_call(effect.name.replace("<other>", "<plain>"))  # as after `from datetime import *`
        if (effect.does | as_plain.does) & Does.READS_CLOCK or effect.name.startswith(_NAMED_BY_CHANCE):
            yield Obstacle.at(effect.node, _FROM_THE_CLOCK, _USE_A_TEMPLATE)
        elif effect.does & (Does.READS_FILE | Does.LISTS_FILES) and _is_baseline(poke, effect):
            yield Obstacle.at(effect.node, _BASELINE, "have an earlier task take the reading, and pull it")
    for node in _evaluated_before_the_pokes(poke):
        is_handed_on = isinstance(node, ast.Name | ast.Attribute) and not call_of(node)
        dotted = poke.project.names.qualified(node) if is_handed_on else None
        if dotted and not isinstance(parent(node), ast.Attribute) and known_call(dotted).does & Does.READS_CLOCK:
            yield Obstacle.at(node, _FROM_THE_CLOCK, _USE_A_TEMPLATE)
    may_be_3 = poke.project.target is None or poke.project.at_least((3, 0))
    for template in poke.templates:
        for part in template.nodes:
            if _reads_clock(part):
                yield _in_template(poke, template, part, _FROM_THE_CLOCK, _USE_A_TEMPLATE)
            elif may_be_3 and part.path[-1:] == ("start_date",) and part.path[0] in _TASK_INSTANCE:
                yield _in_template(poke, template, part, _OWN_START, "count from dag_run.start_date")
    for node in poke.running if may_be_3 else ():
        if isinstance(node, ast.Attribute) and node.attr == "start_date" and _may_be_task_instance(poke, node.value):
            yield Obstacle.at(node, _OWN_START, "count from dag_run.start_date, or use timeout with soft_fail")


def doubtful_values(poke: Poke) -> Iterator[str]:
    again = "gives it a value, and each reschedule would ask again"
    for effect in _before_the_pokes(poke):
        if _asks_the_world(effect):
            yield f"{callee_text(effect.node)} {again}"
    effects = poke.project.fact(Effects)
    in_pokes = [read for code in poke.code for read in effects.direct(code).reads if read.kind == "Variable"]
    for call in _calls_before_the_pokes(poke):
        for read in effects.of_call(call).reads:
            if read.call is call and any(other.call is not call and other.key == read.key for other in in_pokes):
                yield f"it may compare {read.label} with an earlier reading, which each reschedule would take anew"
    for template in poke.templates:
        for access in template.accesses:
            name, *rest = access.path or ("",)
            if (name == "macros" and rest and rest[0] not in _STEADY_MACROS) or name.endswith("_success"):
                yield f"{'.'.join([name, *rest[: name == 'macros']])} in its template {again}"
            elif rest[:1] == ["()"] and name not in _JINJAS_OWN and not poke.has_macro(name):
                yield f"{name}() in its template {again}"
            elif name == "var" and rest[1:] and any(read.key == rest[1] for read in in_pokes):
                yield f"it may compare Variable {rest[1]!r} with its template's, which each reschedule renders anew"


def _evaluated_before_the_pokes(poke: Poke) -> list[ast.AST]:
    rendering, parsing = set(poke.rendering), poke.project.phases.parsing
    return [node for node in poke.nodes if isinstance(node, ast.expr) and (node in rendering or parsing(node))]


def _calls_before_the_pokes(poke: Poke) -> list[ast.Call]:
    return [node for node in _evaluated_before_the_pokes(poke) if isinstance(node, ast.Call)]


def _before_the_pokes(poke: Poke) -> Iterator[Effect]:
    """The functions that these calls run are among the nodes themselves."""
    for call in _calls_before_the_pokes(poke):
        yield from (effect for effect in poke.project.fact(Effects).of_call(call).effects if effect.node is call)


def _is_baseline(poke: Poke, effect: Effect) -> bool:
    if effect.does & Does.LISTS_FILES and _makes_tasks_in_a_loop(effect.node):
        return False
    return effect.name.startswith(("os.path.get", "os.stat", "<path>.stat")) or is_read_again(poke, effect)


def _makes_tasks_in_a_loop(listing: ast.AST) -> bool:
    """As in `for name in os.listdir(CONFIGS):`, where each sensor gets one name, which stays the same."""
    outer = next(node for node in ancestors(listing) if not isinstance(node, ast.Call))
    return isinstance(outer, ast.For)


def _asks_the_world(effect: Effect) -> bool:
    """A method of an unknown object is judged by the call that made the object."""
    if effect.does & Does.LISTS_FILES:
        return not _makes_tasks_in_a_loop(effect.node)
    is_judged_elsewhere = not effect.name or effect.name.startswith(("<other>", "<container>"))
    is_unknown = bool(effect.does & Does.UNKNOWN) and not is_judged_elsewhere and not effect.name.endswith(_STEADY)
    return is_unknown or bool(effect.does & (Does.READS_REMOTE | Does.RUNS_COMMAND))


def _reads_clock(node: Node) -> bool:
    if node.kind == "Filter":
        return node.name == "random"
    if node.kind != "Call" or node.operand is None:
        return False
    match node.operand.path:
        case ("macros", "datetime_diff_for_humans"):
            return node.argument(1, "since") is None
        case ("macros", "time", "strftime" | "localtime" | "gmtime" | "ctime" as name):
            return node.argument(int(name == "strftime")) is None
        case ("macros", module, *rest) if module in _MODULES and "()" not in rest:
            dotted = ".".join([_MODULES[module], *rest])
        case _:
            dotted = f"<plain>.{node.operand.name}"
    return bool(known_call(dotted).does & Does.READS_CLOCK)


def _in_template(poke: Poke, template: Template, node: Node, reason: str, cure: str) -> Obstacle:
    path, offset = template.source_offset(node.start)
    return Obstacle(reason, path, poke.project.sources[path].text.count("\n", 0, offset) + 1, cure)


def _may_be_task_instance(poke: Poke, node: ast.expr) -> bool:
    for value in (node, *poke.project.fact(Mappings).values(node)):
        match value:
            case ast.Subscript(slice=key) | ast.Call(func=ast.Attribute(attr="get"), args=[key, *_]):
                name = string_value(key)
            case ast.Call(func=callee):
                name = last_name(callee).removeprefix("get_")
            case _:
                name = value.arg if isinstance(value, ast.arg) else last_name(value)
        if name in _TASK_INSTANCE:
            return True
    return False
