"""The places that name a task or a DAG by its id: pulls, sensors and branches, in Python and in Jinja."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice, product
from pathlib import Path
from typing import Literal

from dagfix.analysis.airflow.jinja import Node, Template, template_files, templates_in
from dagfix.analysis.airflow.task import Task
from dagfix.analysis.airflow.task_code import Reach, entry_points
from dagfix.analysis.flow.calls import parameters
from dagfix.analysis.flow.strings import HOLE, Hole, pieces, whole_string
from dagfix.analysis.flow.values import assigned_value
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import (
    argument,
    call_of,
    function_around,
    keyword,
    last_name,
    parent,
    scope_of,
    string_value,
    symbol_of,
)
from dagfix_codemods.subdags.find.context_reads import InJinja, Where, home_of, is_own_dag_id
from dagfix_codemods.subdags.find.families import returns_of
from dagfix_codemods.subdags.find.program import Program
from dagfix_codemods.subdags.ids.patterns import LIVE

Kind = Literal["pull", "sensor", "marker", "branch"]

BRANCH_KEYWORDS = ("follow_task_ids_if_true", "follow_task_ids_if_false")

_AWAITED = ("external_task_id", "external_task_ids", "external_task_group_id")
_FILLED_LATER = re.compile(r"\$?\{[^{}]*\}|%(\(\w+\))?[sd]")


@dataclass(frozen=True)
class Spot:
    """One id."""

    values: frozenset[str]
    node: ast.expr | InJinja | None = None
    """None where it cannot be edited."""


UNKNOWN = Spot(frozenset([HOLE]))


@dataclass(frozen=True)
class Reference:
    kind: Kind
    where: Where
    dag: Spot | None
    tasks: tuple[Spot, ...]

    @property
    def home(self) -> ast.AST | Path:
        """The call, the string or the template file."""
        return home_of(self.where)


class References:
    """Pulls, sensors and markers. Use `project.fact(References)`."""

    def __init__(self, project: Project) -> None:
        program, found = project.fact(Program), list[Reference]()
        for path, source in project.sources.items():
            if any(word in source.text for word in ("xcom_pull", "XCom.get_", "external_dag_id", "ExternalTask")):
                if module := project.modules.get(path):
                    found += _in_python(program, module)
                elif template := project.fact(template_files).get(path):
                    found += _in_template(program, template)
        self.across_dags = [reference for reference in found if reference.dag]
        self.task_ids = {spot.node for reference in found for spot in reference.tasks}
        self.pulls_in = cache(self._pulls_in)
        self._pulls = defaultdict(list)
        for pull in (reference for reference in found if not reference.dag):
            self._pulls[pull.home].append(pull)

    def _pulls_in(self, reach: Reach) -> list[Reference]:
        """Those within one DAG."""
        homes: list[ast.AST | Path] = [*reach.nodes, *reach.templates]
        return [pull for home in homes for pull in self._pulls.get(home, ())]


def _in_python(program: Program, module: Module) -> Iterator[Reference]:
    for call in module.nodes(ast.Call):
        if last_name(call.func) == "xcom_pull":
            shift = int(takes_context(call))
            tasks, dag = argument(call, shift, "task_ids"), argument(call, shift + 1, "dag_id")
            if any(not given.arg for given in call.keywords):
                yield Reference("pull", call, None, (UNKNOWN,))
            elif dag is None or is_own_dag_id(program.project, dag) or program.literals(dag) == {None}:
                yield Reference("pull", call, None, _spots(program, tasks))
            else:
                yield from _for_each_caller(program, "pull", call, dag, [tasks])
        elif keyword(call, "external_dag_id") or last_name(call.func).startswith("ExternalTask"):
            yield from _of_sensor(program, call)
    for node in module.nodes(ast.Attribute):
        is_lookup = node.attr in ("get_one", "get_many") and last_name(node.value) == "XCom"
        if is_lookup or (node.attr == "xcom_pull" and not call_of(node)):
            yield Reference("pull", node, None, (UNKNOWN,))
    templates = {template.home: template for template in module.fact(templates_in)}
    literals = (node for node in module.nodes(ast.Constant) if "xcom_pull" in (string_value(node) or ""))
    for string in dict.fromkeys(node if node in templates else whole_string(node) for node in literals):
        if string in templates:
            yield from _in_template(program, templates[string])
        elif not isinstance(parent(string), ast.Expr) and "xcom_pull(" in ast.unparse(string):
            yield Reference("pull", string, None, (UNKNOWN,))  # a piece of a template


def _in_template(program: Program, template: Template) -> Iterator[Reference]:
    calls = template.calls("xcom_pull")
    for call in calls:
        tasks, dag = call.argument(0, "task_ids"), call.argument(1, "dag_id")
        spots = [_in_jinja(program, template, item) for item in (tasks.items if tasks else ())]
        is_own = dag is None or (
            dag.path[-1:] == ("dag_id",) and "parent_dag" not in dag.path and "params" not in dag.path
        )
        dag_spot = None if is_own or dag is None else _in_jinja(program, template, dag)
        yield Reference("pull", InJinja(template, call), dag_spot, (*spots, *[UNKNOWN] * call.has_unpacking))
    unseen = [node for node in template.accesses if node.path[-1] == "xcom_pull"]
    yield from (Reference("pull", InJinja(template, node), None, (UNKNOWN,)) for node in unseen)
    if not template.is_readable and "xcom_pull" in template.text:
        yield Reference("pull", InJinja(template, None), None, (UNKNOWN,))


def _in_jinja(program: Program, template: Template, node: Node) -> Spot:
    def texts(node: Node) -> set[str]:
        if node.stands_for:
            return texts(node.stands_for)
        if node.path[-1:] in (("task_id",), ("group_id",)) or node.path[-2:] == ("child_id", "()"):
            return {HOLE if "params" in node.path else LIVE}
        if node.kind in ("Concat", "Add"):
            options = [texts(part) for part in node.inner]
        else:
            parts = template.string.between(node.start, node.end) if template.string and node.kind == "Const" else ()
            holes = (program.texts(part.node) if part.node else {HOLE} for part in parts if isinstance(part, Hole))
            first, *others = _split(node.text)
            options = [{first}, *(option for text in others for option in (set(next(holes, {HOLE})), {text}))]
        return {"".join(choice) for choice in islice(product(*options), 64)}

    return Spot(frozenset(texts(node)), None if HOLE in node.name else InJinja(template, node))


def _split(text: str) -> list[str]:
    """At its holes. A field that `format` or `%` fills elsewhere is no part of an id."""
    return [_FILLED_LATER.sub(HOLE, part) for part in text.split(HOLE)]


def _of_sensor(program: Program, call: ast.Call) -> Iterator[Reference]:
    """Ids that come through `**`, `default_args` or `expand` are read but not edited."""
    kind: Kind = "marker" if "Marker" in last_name(call.func) else "sensor"
    entries = program.dags.default_args(call) | program.mappings.keywords(call)
    if isinstance(outer := parent(call), ast.Attribute) and (expansion := call_of(outer)):
        entries |= program.mappings.keywords(expansion)

    def read(*keys: str) -> list[Spot]:
        values = (value for key in keys for value in entries.values.get(key, ()))
        return [Spot(spot.values) for value in values for spot in _spots(program, value)]

    dag = keyword(call, "external_dag_id")
    if dag and not read(*(key for key in _AWAITED if not keyword(call, key))):
        yield from _for_each_caller(program, kind, call, dag, [keyword(call, key) for key in _AWAITED])
    else:
        yield from (Reference(kind, call, spot, tuple(read(*_AWAITED))) for spot in read("external_dag_id"))


def _for_each_caller(
    program: Program, kind: Kind, call: ast.Call, dag: ast.expr, tasks: list[ast.expr | None]
) -> Iterator[Reference]:
    """A helper that is given both ids names other tasks for each of its callers, so those are edited."""
    function, written = function_around(call), [dag, *filter(None, tasks)]
    symbols = {symbol_of(named): named.arg for named in parameters(function)} if function else {}
    calls = program.sites.calls(function) if function and all(symbol_of(node) in symbols for node in written) else None
    given = {one: program.sites.arguments(function, one) for one in calls} if function and calls else {}
    if not given or any(symbols[symbol_of(node)] not in arguments for node in written for arguments in given.values()):
        yield Reference(kind, call, _spot(program, dag), tuple(one for node in tasks for one in _spots(program, node)))
        return
    is_only_use = all(symbol and len(symbol.uses) == len(symbol.bindings) == 1 for symbol in map(symbol_of, written))
    for arguments in given.values():
        first, *others = (arguments[symbols[symbol_of(node)]] for node in written)
        spots = [_spot(program, first), *(spot for node in others for spot in _spots(program, node))]
        spots = spots if is_only_use and others else [Spot(spot.values) for spot in spots]
        yield Reference(kind, call, spots[0], tuple(spots[1:]))


def takes_context(pull: ast.Call) -> bool:
    """An operator's own `xcom_pull` takes the context first."""
    return isinstance(pull.func, ast.Attribute) and last_name(pull.func.value) == "self"


def _spot(program: Program, node: ast.expr) -> Spot:
    """A variable that serves nothing else is edited where it gets its value."""
    symbol = symbol_of(node)
    value = assigned_value(symbol) if symbol and len(program.names.references(symbol)) == 1 else None
    node = value if value and pieces(value) and scope_of(value) is scope_of(node) else node
    return UNKNOWN if None in program.literals(node) else Spot(program.texts(node), node)


def _spots(program: Program, node: ast.expr | None) -> tuple[Spot, ...]:
    match node:
        case None | ast.Constant(value=None):
            return ()
        case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Set(elts=parts):
            return tuple(spot for part in parts for spot in _spots(program, part))
        case ast.IfExp(body=body, orelse=orelse):
            return *_spots(program, body), *_spots(program, orelse)
        case ast.ListComp(elt=element) | ast.GeneratorExp(elt=element):
            return _spots(program, element)
    lists = [value for value, _ in program.values(node) if isinstance(value, ast.List | ast.Tuple | ast.ListComp)]
    # A list that is written elsewhere may have other uses, so it is read but not edited.
    read = [Spot(spot.values) for one in lists for spot in _spots(program, one)]
    return tuple(read) or (UNKNOWN if lists else _spot(program, node),)


def of_branch(program: Program, task: Task) -> Reference:
    """The ids that a branch may choose."""
    results = [node for key in BRANCH_KEYWORDS for node, _ in task.given(key)]
    choosers = [entry.code for entry in entry_points(task) if entry.role in ("python_callable", "choose_branch")]
    is_complete = bool(results or choosers) and None not in choosers
    for function in filter(None, choosers):
        if isinstance(function, ast.Lambda):
            results.append(function.body)
        else:
            results += filter(None, (node.value for node in returns_of(function)))
    spots = [spot for node in results if isinstance(node, ast.expr) for spot in _spots(program, node)]
    return Reference("branch", task.call, None, (*spots, *([] if is_complete else [UNKNOWN])))
