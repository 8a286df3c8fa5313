"""What the project's own code keeps from one poke to the next. Each reschedule starts a new process."""

import ast
from collections.abc import Iterator

from dagfix.analysis.airflow.task_code import Code
from dagfix.analysis.flow.callsites import CallSites, self_class
from dagfix.analysis.flow.effects import Effect, Effects
from dagfix.analysis.flow.kinds import Kinds
from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.flow.strings import known_text, may_equal
from dagfix.analysis.flow.values import is_mutating_method
from dagfix.analysis.libraries.known_calls import Does, Kind
from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.tree import ancestors, call_of, inner_scope, last_name, parent, scope_of, symbol_of, text_of
from dagfix_codemods.sensors.poke import Poke

KEEPS_STATE = "it keeps state between pokes, which each reschedule loses"
_CURE = "keep that in a Variable or outside Airflow"
_CACHED = "it caches a reading or an action for all its pokes, which each reschedule would repeat"
_CACHES = frozenset({"cache", "lru_cache", "cached_property", "cached", "cachedmethod", "memoize"})
_DIFFERS_IF_REPEATED = Does.READS_CLOCK | Does.LISTS_FILES | Does.READS_REMOTE | Does.WRITES_FILE | Does.WRITES_REMOTE


def lost_state(poke: Poke) -> Iterator[Obstacle]:
    for entry in poke.entries:
        is_known = isinstance(entry.written, ast.expr) and _provenance_knows(poke, entry.written)
        if entry.code is None and not is_known:
            cure = "set the mode if it keeps no state between pokes"
            yield Obstacle.at(entry.written, "its callable cannot be read", cure)
    for node in poke.running:
        if _changes_what_lasts(poke, node):
            yield Obstacle.at(node, KEEPS_STATE, _CURE)
    for effect in poke.effects:
        if effect.does & Does.SETS_ENVIRONMENT:
            yield Obstacle.at(effect.node, KEEPS_STATE, _CURE)
    for effect in _cached_effects(poke):
        if effect.does & _DIFFERS_IF_REPEATED or (effect.does & Does.READS_FILE and is_read_again(poke, effect)):
            yield Obstacle.at(effect.node, _CACHED, _CURE)


def doubtful_state(poke: Poke) -> Iterator[str]:
    effects = poke.project.fact(Effects)
    cached = [read for code in filter(_is_cached, poke.code) for read in effects.of(code).reads]
    fresh = {read.key for code in poke.code for read in effects.direct(code).reads if read not in cached}
    calls = [effect.node for effect in _cached_effects(poke) if effect.does & Does.MAY_DO_ANYTHING]
    wrapping = (node for node in poke.nodes if isinstance(node, ast.Call) and last_name(node.func) in _CACHES)
    calls += [call for call in wrapping if call not in getattr(parent(call), "decorator_list", ())]
    for call in (*calls, *(read.call for read in cached if read.key in fresh)):
        yield f"{callee_text(call)} is cached for all its pokes, and would run again at each"
    for effect in poke.effects:
        if effect.does & Does.WRITES_FILE and _creates_file(effect) and is_read_again(poke, effect):
            yield "it writes a file that it also looks for, and the next poke may run on another worker"


def is_read_again(poke: Poke, first: Effect) -> bool:
    """Whether a poke reads a file that may be the same."""
    reads = (one for one in poke.effects if one.does & (Does.READS_FILE | Does.LISTS_FILES))
    others = (one for one in reads if one.node is not first.node or poke.project.phases.parsing(one.node))
    return any(may_equal(_path(poke, one), _path(poke, first)) for one in others)


def callee_text(node: ast.AST) -> str:
    callee = node.func if isinstance(node, ast.Call) else node
    text = text_of(callee)
    return f"{text if text.replace('.', '').isidentifier() else last_name(callee)}()"


def _path(poke: Poke, effect: Effect) -> str:
    is_first_argument = isinstance(effect.node, ast.Call) and effect.node.args and not effect.name.startswith("<")
    given = effect.node.args[0] if is_first_argument and isinstance(effect.node, ast.Call) else None
    return known_text(poke.project.names, given)


def _creates_file(effect: Effect) -> bool:
    return effect.name.rpartition(".")[2] in ("open", "touch", "write_text", "write_bytes")


def _provenance_knows(poke: Poke, callee: ast.expr) -> bool:
    return poke.project.fact(Mappings).graph.is_well_known(callee)


def _is_cached(code: ast.AST) -> bool:
    return any(last_name(getattr(part, "func", part)) in _CACHES for part in getattr(code, "decorator_list", ()))


def _cached_effects(poke: Poke) -> Iterator[Effect]:
    for code in filter(_is_cached, poke.code):
        yield from poke.project.fact(Effects).of(code).effects


def _changes_what_lasts(poke: Poke, node: ast.AST) -> bool:
    match node:
        case ast.Name(ctx=ast.Store() | ast.Del()) if symbol := symbol_of(node):
            if symbol.scope.unit is not scope_of(node).unit:
                return _was_there_before(poke, symbol.scope.unit.node)
            statement = parent(node)
            grows = isinstance(statement, ast.AugAssign) and isinstance(statement.value, ast.List | ast.Set | ast.Dict)
            return grows and any(_lasts(poke, one, node, set()) for one in symbol.bindings if one is not node)
        case ast.Attribute(value=owner) | ast.Subscript(value=owner) if not isinstance(node.ctx, ast.Load):
            return _lasts(poke, owner, node, set())
        case ast.Attribute(value=owner) if (call := call_of(node)) and not poke.project.names.qualified(node):
            is_mutator = is_mutating_method(node) or node.attr in ("appendleft", "popleft", "rotate", "put")
            is_mutator = is_mutator or poke.project.fact(Kinds).of(owner) is Kind.FILE
            # `logical_date.add(days=1)` changes nothing.
            return is_mutator and not (node.attr == "add" and call.keywords) and _lasts(poke, owner, node, set())
        case ast.Call(func=ast.Name(id="next" | "setattr"), args=[changed, *_]):
            return _lasts(poke, changed, node, set())
        case ast.For(iter=items):
            values = poke.project.fact(Mappings).values(items)
            return any(_is_used_up(poke, value) and _lasts(poke, value, node, set()) for value in values)
    return False


def _is_used_up(poke: Poke, items: ast.AST) -> bool:
    """A loop over an iterator goes on where the last one stopped."""
    if not isinstance(items, ast.Call):
        return isinstance(items, ast.GeneratorExp)
    if functions := poke.project.fact(CallSites).targets(items):
        return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(functions[0]))
    dotted = poke.project.names.qualified(items.func) or ""
    is_lazy = dotted in ("iter", "map", "filter", "zip", "enumerate") or dotted.startswith("itertools.")
    return is_lazy or poke.project.fact(Kinds).of(items) is Kind.FILE


def _lasts(poke: Poke, node: ast.AST, change: ast.AST, seen: set[ast.AST], is_part: bool = False) -> bool:
    """Whether the object is the same one at the next poke. With `is_part`, whether what it holds is."""
    values = [value for value in poke.project.fact(Mappings).values(node) if value not in seen]
    seen.update(values)
    return any(_value_lasts(poke, value, change, seen, is_part) for value in values)


def _value_lasts(poke: Poke, value: ast.AST, change: ast.AST, seen: set[ast.AST], is_part: bool) -> bool:
    match value:
        case ast.Constant():
            return False
        case ast.arg() if owner := self_class(value):
            return value.arg == "cls" or _instance_lasts(poke, owner, change)
        case ast.arg():
            # The dict of a `**` parameter is new at each call; what it holds is not.
            return is_part or value is not getattr(parent(value), "kwarg", None)
        case (
            ast.Attribute(value=holder)
            | ast.Subscript(value=holder)
            | ast.Call(func=ast.Attribute(value=holder, attr="get" | "pop" | "setdefault" | "values" | "items"))
        ) if not poke.project.names.origins(value) and not poke.project.names.qualified(holder):
            return _lasts(poke, holder, change, seen, is_part=True)
        case ast.Name(ctx=ast.Store()):
            source = next(outer for outer in ancestors(value) if not isinstance(outer, ast.Tuple | ast.Starred))
            whole = getattr(source, "iter", None) or getattr(source, "value", None)
            return whole is not None and _lasts(poke, whole, change, seen, is_part=True)
        case ast.Name() | ast.Attribute() | ast.alias():
            return True  # a module's, or a library's
        case ast.Call() if last_name(value.func) == "get_current_context":
            return True
    maker = scope_of(value).unit.node
    return _is_cached(maker) or (maker is not scope_of(change).unit.node and _was_there_before(poke, maker))


def _was_there_before(poke: Poke, maker: ast.AST) -> bool:
    """What this module or function makes is made once for all pokes."""
    return (
        not isinstance(maker, Code) or maker not in poke.code or bool(poke.project.phases.running(inner_scope(maker)))
    )


def _instance_lasts(poke: Poke, owner: ast.ClassDef, change: ast.AST) -> bool:
    project, sites = poke.project, poke.project.fact(CallSites)
    if getattr(scope_of(change).unit.node, "name", "") in ("__init__", "__post_init__"):
        return False
    own = poke.sensor.definition
    if isinstance(own, ast.ClassDef) and owner in sites.lineage(own):
        # The catalog has read `poke` and its helpers, and knows which attributes they set afresh each time.
        return not any(entry.role == "poke" for entry in poke.entries)
    calls = (node for node in poke.nodes if isinstance(node, ast.Call))
    made = [
        call for call in calls if (found := project.classes.definition(call.func)) and owner in sites.lineage(found)
    ]
    makers = [scope_of(call).unit.node for call in made]
    return not made or any(_is_cached(maker) or _was_there_before(poke, maker) for maker in makers)
