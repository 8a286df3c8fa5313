"""Where a task or a group goes once it is made, and so what comes before and after it."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from dagfix.analysis.airflow.api import airflow_name
from dagfix.analysis.airflow.task import Form, Task
from dagfix.analysis.airflow.tasks import StaysOut, Tasks
from dagfix.analysis.flow.calls import call_given, parameters
from dagfix.analysis.flow.frames import Bound, Frame, Frames, frame_of
from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Comprehension
from dagfix.analysis.python.tree import call_of, function_around, last_name, parent, symbol_of

_HOLDERS = ast.List | ast.Tuple | ast.Set | ast.Dict | ast.Starred | ast.IfExp | ast.BoolOp | Comprehension
_PASS_ON = frozenset({"list", "tuple", "sorted", "reversed", "zip", "enumerate", "pairwise"})
_TAKE_OUT = frozenset({"values", "items", "get", "pop", "copy"})
_PUT_IN = frozenset({"append", "extend", "insert", "add", "setdefault", "update"})
_CHAINS = frozenset({"chain", "chain_linear", "cross_downstream"})


@dataclass
class Wiring:
    holders: set[ast.AST] = field(default_factory=set)
    """Every expression that may be it, or hold it."""
    upstream: list[ast.AST] = field(default_factory=list)
    downstream: list[ast.AST] = field(default_factory=list)
    attributes: list[ast.Attribute] = field(default_factory=list)
    chains: list[ast.Call] = field(default_factory=list)
    escapes: bool = False
    """It goes where it cannot be followed, so anything may come before or after it."""


class Wirings:
    """Use `project.fact(Wirings)`. Edges are those that there may be."""

    def __init__(self, project: Project, passes_on: StaysOut | None = None) -> None:
        """A function that `passes_on` picks is taken to return what it is given, and to wire nothing."""
        self._frames = project.fact(Frames)
        self._tasks = project.fact(Tasks)
        self._passes_on = passes_on
        self._known: dict[Bound, Wiring] = {}

    def of(self, made: Bound) -> Wiring:
        if made not in self._known:
            wiring = self._known[made] = Wiring()
            pending, seen = [made], {made}
            for node, frame in pending:
                wiring.holders.add(node)
                steps = dict.fromkeys(self._onward(node, frame, wiring))
                pending += [step for step in steps if step not in seen]
                seen.update(steps)
        return self._known[made]

    def with_groups(self, task: Task) -> list[Wiring]:
        """Edges of a group are edges of the tasks in it."""
        return [self.of(made) for made in ((task.call, task.frame), *task.place.groups)]

    def _onward(self, node: ast.AST, frame: Frame | None, wiring: Wiring) -> Iterable[Bound]:
        outer = parent(node)
        if isinstance(node, ast.arg) or isinstance(getattr(node, "ctx", None), ast.Store):
            return [(read, frame) for read in self._reads(node, wiring)]
        if isinstance(outer, ast.Return) and (function := function_around(outer)):
            own = frame_of(function, frame)
            calls = [own.call] if own else self._frames.sites.calls(function)
            wiring.escapes |= calls is None
            return [(call, own and own.outer) for call in calls or ()]
        if call := call_given(node):
            return self._as_argument(node, call, frame, wiring)
        return [(step, frame) for step in self._nearby(node, wiring)]

    def _nearby(self, node: ast.AST, wiring: Wiring) -> Sequence[ast.AST]:
        match outer := parent(node):
            case ast.BinOp(left=left, op=ast.RShift() | ast.LShift() as direction, right=right):
                other = right if node is left else left
                is_after = (node is left) == isinstance(direction, ast.RShift)
                (wiring.downstream if is_after else wiring.upstream).append(other)
                wiring.escapes |= isinstance(other, ast.Call) and last_name(other.func) == "Label"
                return [outer] if node is right else []
            case ast.Attribute():
                return self._with_attribute(outer, wiring)
            case ast.Assign(targets=targets):
                return targets
            case ast.AnnAssign(target=target) | ast.NamedExpr(target=target) | ast.AugAssign(target=target):
                return [target]
            case ast.For(target=target) | ast.comprehension(target=target):
                return [target]
            case ast.withitem(optional_vars=name):
                return [name] if name else []
            case ast.Subscript(ctx=ast.Load()) | ast.BinOp(op=ast.Add()):
                return [outer]
            case ast.Expr() | ast.Compare() | ast.If() | ast.UnaryOp() | ast.Subscript() | ast.Assert():
                return []
        wiring.escapes |= not isinstance(outer, _HOLDERS)
        return [outer] if isinstance(outer, _HOLDERS) else []

    def _with_attribute(self, attribute: ast.Attribute, wiring: Wiring) -> list[ast.AST]:
        call = call_of(attribute)
        if call and attribute.attr in ("set_upstream", "set_downstream"):
            (wiring.upstream if attribute.attr == "set_upstream" else wiring.downstream).extend(_arguments(call))
        elif call and attribute.attr in _TAKE_OUT:
            return [call]
        elif attribute.attr not in _PUT_IN:
            wiring.attributes.append(attribute)
            return [attribute] if attribute.attr == "output" else []
        return []

    def _reads(self, target: ast.AST, wiring: Wiring) -> Iterator[ast.AST]:
        if isinstance(target, ast.Tuple | ast.List):
            yield from target.elts
        elif isinstance(target, ast.Subscript):
            yield from self._everywhere(target.value, wiring)
        else:
            yield from (use for use in self._everywhere(target, wiring) if self._may_read(use, target))

    def _may_read(self, use: ast.AST, target: ast.AST) -> bool:
        return isinstance(parent(target), ast.AugAssign) or target in (self._frames.sources(use) or [target])

    def _everywhere(self, holder: ast.AST, wiring: Wiring) -> list[ast.expr]:
        """All reads of a variable or an attribute."""
        if isinstance(holder, ast.Attribute):
            return [node for node in self._frames.sites.attributes(holder.attr) if isinstance(node.ctx, ast.Load)]
        symbol = symbol_of(holder)
        wiring.escapes |= symbol is None
        return self._frames.names.references(symbol) if symbol else []

    def _as_argument(self, node: ast.AST, call: ast.Call, frame: Frame | None, wiring: Wiring) -> Iterator[Bound]:
        frames, name = self._frames, last_name(call.func)
        owner = call.func.value if isinstance(call.func, ast.Attribute) else None
        functions = frames.sites.targets(call)
        if owner and name in ("set_upstream", "set_downstream"):
            (wiring.downstream if name == "set_upstream" else wiring.upstream).append(owner)
        elif airflow_name(frames.names, call.func) in _CHAINS and node in call.args:
            position, spread = call.args.index(node), [node] if isinstance(node, ast.Starred) else []
            wiring.upstream += [*call.args[:position][-1:], *spread]
            wiring.downstream += [*call.args[position + 1 :][:1], *spread]
            wiring.escapes |= any(isinstance(one, ast.Call) and last_name(one.func) == "Label" for one in call.args)
            wiring.chains.append(call)
        elif name in _PASS_ON or (self._passes_on and any(map(self._passes_on, functions))):
            yield call, frame
        elif self._takes_output(node, call):
            wiring.downstream.append(call)
        elif owner and name in _PUT_IN and not functions:
            yield from ((read, frame) for read in self._everywhere(owner, wiring))
        elif getattr(parent(node), "arg", None) not in ("task_group", "parent_group") and name not in ("len", "print"):
            found = [
                (parameter, frame if frame_of(function, frame) else Frame(function, call, frame))
                for function in functions
                for parameter in parameters(function)
                if frames.sites.is_plain(function) and frames.sites.arguments(function, call).get(parameter.arg) is node
            ]
            wiring.escapes |= not found
            yield from found

    def _takes_output(self, node: ast.AST, call: ast.Call) -> bool:
        """A task comes after those whose results it is given."""
        task = None if last_name(call.func) in ("partial", "override") else self._tasks.at(call)
        if task is None or getattr(parent(node), "arg", None) == "task_group":
            return False
        return task.form is Form.DECORATED or (task.form is Form.OPERATOR and task.definition is None)


class Edges:
    """Among some tasks, such as those of one DAG."""

    def __init__(self, wirings: Wirings, tasks: Iterable[Task]) -> None:
        self._wirings = wirings
        self._order = {task: position for position, task in enumerate(tasks)}
        self._held_in: defaultdict[ast.AST, list[Task]] = defaultdict(list)
        self._before: defaultdict[ast.AST, list[Task]] = defaultdict(list)
        self._after: defaultdict[ast.AST, list[Task]] = defaultdict(list)
        for task in self._order:
            for wiring in wirings.with_groups(task):
                for index, nodes in (
                    (self._held_in, wiring.holders),
                    (self._before, wiring.downstream),
                    (self._after, wiring.upstream),
                ):
                    for node in nodes:
                        index[node].append(task)

    def escapes(self, task: Task) -> bool:
        """Then every other task counts as both before and after it."""
        return any(wiring.escapes for wiring in self._wirings.with_groups(task))

    def upstream(self, task: Task) -> list[Task]:
        return self._neighbours(task, lambda wiring: wiring.upstream, self._before)

    def downstream(self, task: Task) -> list[Task]:
        return self._neighbours(task, lambda wiring: wiring.downstream, self._after)

    def ancestors(self, task: Task) -> list[Task]:
        return self._closure(task, self.upstream)

    def descendants(self, task: Task) -> list[Task]:
        return self._closure(task, self.downstream)

    def _neighbours(
        self, task: Task, ends: Callable[[Wiring], list[ast.AST]], seen_by_others: dict[ast.AST, list[Task]]
    ) -> list[Task]:
        if self.escapes(task):
            return [other for other in self._order if other is not task]
        own = self._wirings.with_groups(task)
        found = {other for wiring in own for end in ends(wiring) for other in self._held_in.get(end, ())}
        found.update(other for wiring in own for node in wiring.holders for other in seen_by_others.get(node, ()))
        return sorted(found - {task}, key=self._order.__getitem__)

    def _closure(self, task: Task, step: Callable[[Task], list[Task]]) -> list[Task]:
        found, seen = [task], {task}
        for known in found:
            new = [other for other in step(known) if other not in seen]
            seen.update(new)
            found += new
        return found[1:]


def _arguments(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(given.value for given in call.keywords)]
