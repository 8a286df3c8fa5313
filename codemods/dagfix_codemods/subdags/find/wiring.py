"""Where a task or a group goes once it is made, and so what comes before and after it."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from dagfix.analysis.airflow.api import airflow_name
from dagfix.analysis.flow.calls import call_given, parameters
from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Comprehension
from dagfix.analysis.python.tree import call_of, function_around, last_name, module_of, parent, symbol_of
from dagfix_codemods.subdags.find.tasks import Task
from dagfix_codemods.subdags.find.values_by_caller import Bound, Frame, Reader, frame_of
from dagfix_codemods.subdags.write.helper_module import is_helper

_HOLDERS = ast.List | ast.Tuple | ast.Set | ast.Dict | ast.Starred | ast.IfExp | ast.BoolOp | Comprehension
_PASS_ON = frozenset({"list", "tuple", "sorted", "reversed", "zip", "enumerate", "pairwise"})
_TAKE_OUT = frozenset({"values", "items", "get", "pop", "copy"})
_PUT_IN = frozenset({"append", "extend", "insert", "add", "setdefault", "update"})
_CHAINS = frozenset({"chain", "chain_linear", "cross_downstream"})


@dataclass
class Wiring:
    carriers: set[ast.AST] = field(default_factory=set)
    """Every expression that may be it, or hold it."""
    upstream: list[ast.AST] = field(default_factory=list)
    downstream: list[ast.AST] = field(default_factory=list)
    attributes: list[ast.Attribute] = field(default_factory=list)
    chains: list[ast.Call] = field(default_factory=list)
    escapes: bool = False
    """It goes where it cannot be followed, so anything may come before or after it."""


class Wirings:
    """Use `project.fact(Wirings)`."""

    def __init__(self, project: Project) -> None:
        self._reader = project.fact(Reader)
        self._known: dict[Bound, Wiring] = {}

    def of(self, made: Bound) -> Wiring:
        if made not in self._known:
            wiring = self._known[made] = Wiring()
            pending = [made]
            for node, frame in pending:
                wiring.carriers.add(node)
                pending += [step for step in dict.fromkeys(self._onward(node, frame, wiring)) if step not in pending]
        return self._known[made]

    def with_groups(self, task: Task) -> list[Wiring]:
        """Edges of a group are edges of the tasks in it."""
        return [self.of(made) for made in ((task.call, task.frame), *task.place.groups)]

    def neighbours(self, task: Task, among: Sequence[Task], upstream: bool = False) -> list[Task]:
        own = self.with_groups(task)
        if any(wiring.escapes for wiring in own):
            return [other for other in among if other is not task]
        ends = {end for wiring in own for end in (wiring.upstream if upstream else wiring.downstream)}
        others = (other for other in among if other is not task) if ends else ()
        return [other for other in others if any(ends & wiring.carriers for wiring in self.with_groups(other))]

    def descendants(self, task: Task, among: Sequence[Task]) -> list[Task]:
        found, left = [task], [other for other in among if other is not task]
        for known in found:
            found += (new := self.neighbours(known, left))
            left = [other for other in left if other not in new]
        return found[1:]

    def _onward(self, node: ast.AST, frame: Frame | None, wiring: Wiring) -> Iterable[Bound]:
        outer = parent(node)
        if isinstance(node, ast.arg) or isinstance(getattr(node, "ctx", None), ast.Store):
            return [(read, frame) for read in self._reads(node, wiring)]
        if isinstance(outer, ast.Return) and (function := function_around(outer)):
            own = frame_of(function, frame)
            calls = [own.call] if own else self._reader.sites.calls(function)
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
            wiring.escapes |= attribute.attr == "output"
        return []

    def _reads(self, target: ast.AST, wiring: Wiring) -> Iterator[ast.AST]:
        if isinstance(target, ast.Tuple | ast.List):
            yield from target.elts
        elif isinstance(target, ast.Subscript):
            yield from self._everywhere(target.value, wiring)
        else:
            yield from (use for use in self._everywhere(target, wiring) if self._may_read(use, target))

    def _may_read(self, use: ast.AST, target: ast.AST) -> bool:
        return isinstance(parent(target), ast.AugAssign) or target in (self._reader.sources(use) or [target])

    def _everywhere(self, holder: ast.AST, wiring: Wiring) -> list[ast.expr]:
        """All reads of a variable or an attribute."""
        if isinstance(holder, ast.Attribute):
            return [node for node in self._reader.sites.attributes(holder.attr) if isinstance(node.ctx, ast.Load)]
        symbol = symbol_of(holder)
        wiring.escapes |= symbol is None
        return self._reader.names.references(symbol) if symbol else []

    def _as_argument(self, node: ast.AST, call: ast.Call, frame: Frame | None, wiring: Wiring) -> Iterator[Bound]:
        reader, name = self._reader, last_name(call.func)
        owner = call.func.value if isinstance(call.func, ast.Attribute) else None
        functions = reader.sites.targets(call)
        if owner and name in ("set_upstream", "set_downstream"):
            (wiring.downstream if name == "set_upstream" else wiring.upstream).append(owner)
        elif airflow_name(reader.names, call.func) in _CHAINS and node in call.args:
            position, spread = call.args.index(node), [node] if isinstance(node, ast.Starred) else []
            wiring.upstream += [*call.args[:position][-1:], *spread]
            wiring.downstream += [*call.args[position + 1 :][:1], *spread]
            wiring.escapes |= any(isinstance(one, ast.Call) and last_name(one.func) == "Label" for one in call.args)
            wiring.chains.append(call)
        elif name in _PASS_ON or any(is_helper(module_of(function)) for function in functions):
            yield call, frame
        elif owner and name in _PUT_IN and not functions:
            yield from ((read, frame) for read in self._everywhere(owner, wiring))
        elif getattr(parent(node), "arg", None) not in ("task_group", "parent_group") and name not in ("len", "print"):
            found = [
                (parameter, frame if frame_of(function, frame) else Frame(function, call, frame))
                for function in functions
                for parameter in parameters(function)
                if reader.sites.is_plain(function) and reader.sites.arguments(function, call).get(parameter.arg) is node
            ]
            wiring.escapes |= not found
            yield from found


def _arguments(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(given.value for given in call.keywords)]
