"""Whether one object can stand for several equal ones in a parse: every use there is known to leave it as it is."""

import ast
from collections.abc import Iterable, Iterator
from functools import cache

from dagfix.analysis.airflow.api import builds_dag
from dagfix.analysis.airflow.policies import Policies
from dagfix.analysis.airflow.tasks import Tasks
from dagfix.analysis.flow.calls import defined_function
from dagfix.analysis.flow.graph import FlowGraph
from dagfix.analysis.flow.holders import ENTRY, ITEM, End, Holder, Use
from dagfix.analysis.flow.kinds import Kinds
from dagfix.analysis.libraries.known_calls import Does, Kind, known_call
from dagfix.analysis.project import Project
from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import call_of, class_around, function_around, last_line, last_name, parent, symbol_of
from dagfix.catalog import ClassProfile

# Those that do change their object are in `MUTATORS`, and the flow graph knows them.
_METHODS_OF_DATA = frozenset([*dir(str), *dir(bytes), *dir(dict), *dir(list), *dir(set)])
_HOLD_NOTHING = (Kind.PLAIN, Kind.PATH, Kind.FRAME, Kind.LOGGER)
_GIVE_TEXT = ("<path>.read_text", "<path>.read_bytes", "<file>.read")
_GROWN_BY = {"inlets": "add_inlets", "outlets": "add_outlets"}


class Sharing:
    """Use `project.fact(Sharing)`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._names = project.names
        self._graph = project.fact(FlowGraph)
        self._kinds = project.fact(Kinds)
        self._in_policies = set(project.fact(Policies).nodes)
        self._through_attribute = cache(self._change_through)

    def changer(self, *results: ast.AST) -> ast.AST | None:
        """The first place in a parse that may change one of the results, or a part of one."""
        if all(isinstance(one, ast.Call) and self._kinds.callee(one) in _GIVE_TEXT for one in results):
            return None
        seen, pending = set(results), [results]
        for nodes in pending:
            ends = self._graph.uses_of_parts(*nodes, within=lambda holder: self._runs_in_a_parse(holder.node))
            for end in filter(self._is_in_a_parse, ends):
                if place := self._change_at(end):
                    return place
                if others := tuple(node for node in self._handed_back(end) if node not in seen):
                    seen.update(others)
                    pending.append(others)
        return None

    def _is_in_a_parse(self, end: End) -> bool:
        """A task has a process, and so a result, of its own."""
        project = self._project
        symbol = symbol_of(end.node) if end.obstacle else None
        unseen_uses = list(project.exposure.all_of(symbol)) if symbol else []
        if end.obstacle in unseen_uses and not any(map(self._acts_in_a_parse, unseen_uses)):
            return False
        return self._runs_in_a_parse(end.node)

    def _runs_in_a_parse(self, node: ast.AST) -> bool:
        phases, parameter = self._project.phases, symbol_of(node) if isinstance(node, ast.arg) else None
        return bool(phases.running(parameter.scope) if parameter else phases.parsing(node)) or node in self._in_policies

    def _acts_in_a_parse(self, obstacle: Obstacle) -> bool:
        project, module = self._project, self._project.modules.get(obstacle.path)
        functions = module.functions if module else ()
        around = (one for one in functions if one.body[0].lineno <= obstacle.line <= last_line(one))
        return not project.layout.is_test(obstacle.path) and all(project.phases.parsing(one.body[0]) for one in around)

    def _change_at(self, end: End) -> ast.AST | None:
        outer = parent(end.node)
        if end.use is Use.ESCAPED and isinstance(end.node, ast.alias | Function | ast.ClassDef):
            return end.node
        if end.use in (Use.CHANGED, Use.ESCAPED, Use.CALLED) or isinstance(outer, ast.Match | ast.Lambda):
            return self._graph.place_of(end)
        if end.use is Use.RETURNED:
            return None if self._are_callers_followed(function_around(end.node)) else end.node
        if end.use is Use.STORED:
            owner = getattr(end.node, "value", end.node)
            return None if end.beyond or self._names.qualified(owner) == "os.environ" else end.node
        if end.use is Use.MEMBER and not end.path and isinstance(outer, ast.Attribute) and (call := call_of(outer)):
            return None if self._is_known(call) else call
        return self._change_in(end.call, end) if end.call else None

    def _are_callers_followed(self, function: Function | None) -> bool:
        """Those in a parse. It may be a task's callable as well."""
        sites = self._graph.sites
        if function is None or not sites.is_plain(function):
            return False
        fate = self._project.calls.fate(function)
        by_other_names = set(fate.called_at).difference(sites.uses(function))
        return not any(map(self._project.phases.parsing, (*fate.escapes_at, *by_other_names)))

    def _is_known(self, call: ast.Call) -> bool:
        dotted = self._kinds.callee(call)
        is_of_data = dotted.startswith("<") and last_name(call.func) in _METHODS_OF_DATA
        return is_of_data or not known_call(dotted).does & (Does.UNKNOWN | Does.CHANGES_OBJECT)

    def _change_in(self, call: ast.Call, end: End) -> ast.AST | None:
        """The flow graph follows the value into the project's own functions, and no further."""
        base = self._project.catalog.find("airflow.models.BaseOperator")
        keywords = [end.name] if end.name and end.name != "default_args" else [*(base.parameters if base else ())]
        is_followed = end.beyond or self._graph.sites.targets(call)
        if builds_dag(self._names, call.func):
            return None if end.name == "default_args" else self._change_afterwards([end.name or "tags"])
        task = self._project.fact(Tasks).at(call)
        if task and task.function:
            return self._change_afterwards([*keywords, "op_args", "op_kwargs"])
        profile = task.profile if task else self._base_built(call)
        if task or profile:
            if not is_followed and _may_fill_in(profile, end.name):
                return call
            return self._change_afterwards(keywords if end.name or not profile else profile.parameters)
        if self._names.qualified(call.func) == "getattr":
            return None  # it takes a part, which is followed
        if (self._names.qualified(call.func) or "").startswith("airflow."):
            return self._change_afterwards([end.name] if end.name and end.name != "default_args" else [])
        return None if is_followed or self._is_known(call) else call

    def _base_built(self, call: ast.Call) -> ClassProfile | None:
        method = function_around(call) if last_name(call.func) == "__init__" else None
        owner = class_around(method) if method else None
        return self._project.classes.profile(owner.bases[0]) if owner and len(owner.bases) == 1 else None

    def _change_afterwards(self, keywords: Iterable[str]) -> ast.AST | None:
        """A task or a DAG keeps most arguments as they are, under the same name: `task.env["DAY"] = day`."""
        return next(filter(None, map(self._through_attribute, keywords)), None)

    def _change_through(self, name: str) -> ast.AST | None:
        graph, parsing = self._graph, self._project.phases.parsing
        if grown := next(filter(parsing, graph.sites.attributes(_GROWN_BY[name]) if name in _GROWN_BY else ()), None):
            return grown
        taken = [
            node
            for node in graph.sites.attributes(name)
            if (isinstance(node.ctx, ast.Load) or isinstance(parent(node), ast.AugAssign))
            and not self._names.origins(node)
            and (parsing(node) or node in self._in_policies)
        ]
        changes = (end for end in graph.uses_of_parts(*taken) if end.use is Use.CHANGED and self._is_in_a_parse(end))
        return next(map(graph.place_of, changes), None)

    def _handed_back(self, end: End) -> Iterator[ast.AST]:
        """`max`, `map` or `ChainMap` may give the object, or a part of it, to their caller or to a function."""
        call = end.call
        dotted = self._names.qualified(call.func) if call and end.use in (Use.ARGUMENT, Use.OPENED) else None
        if not call or not dotted or dotted == "copy.deepcopy" or dotted.startswith("airflow."):
            return
        for given in (*call.args, *(one.value for one in call.keywords)):
            if code := given if isinstance(given, ast.Lambda) else defined_function(self._names, given):
                yield from code.args.args
        steps = (step for key in (ENTRY, ITEM) for step in self._graph.steps(end.holder.inside(end.node, key)))
        is_followed = not end.path and any(isinstance(step, Holder) for step in steps)
        if not is_followed and known_call(dotted).gives not in _HOLD_NOTHING:
            yield call


def _may_fill_in(profile: ClassProfile | None, keyword: str | None) -> bool:
    """`DatabricksSubmitRunOperator` writes its other arguments into the `json` that it is given."""
    if profile is None or not profile.complete:
        return True
    added = [facts for variant in profile.variants for facts in variant.additions]
    opened = {name for facts in added if "__init__" in facts.methods for name in facts.methods["__init__"].inspects}
    return any(
        keyword in constructor.inspected or not opened.isdisjoint(constructor.stored.get(name, ()))
        for constructor in filter(None, (facts.constructor for facts in added))
        for name in ([keyword] if keyword else constructor.defaults)
    )
