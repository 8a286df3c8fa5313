"""Whether code gives the same result when it runs later: what it reads, against what may be changed meanwhile."""

import ast
import builtins
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import takewhile

from dagfix.analysis.airflow.api import task_decorator
from dagfix.analysis.flow.call_graph import Code
from dagfix.analysis.flow.calls import defined_function
from dagfix.analysis.flow.effects import Effect, Effects, Survey, evaluated
from dagfix.analysis.flow.kinds import Kinds
from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.flow.strings import HOLE, known_text, may_equal
from dagfix.analysis.libraries.known_calls import ENVIRONMENT_WORDS, Does, Kind, known_call
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function, Scope
from dagfix.analysis.python.tree import (
    ancestors,
    block_of,
    class_around,
    inner_scope,
    last_line,
    last_name,
    module_of,
    parent,
    scope_of,
    symbol_of,
)

_AIRFLOW_KEYS = "AIRFLOW_" + HOLE
_ALWAYS_EVALUATE_THEIR_PARTS = (
    *(ast.Expr, ast.Assign, ast.AugAssign, ast.Return, ast.Call, ast.keyword, ast.BinOp, ast.Attribute, ast.Subscript),
    *(ast.JoinedStr, ast.FormattedValue, ast.List, ast.Tuple, ast.Dict),
)
_KEYED = ("os.getenv", "os.environ.get", "os.environ.setdefault", "os.environ.pop", "os.putenv", "os.unsetenv")


@dataclass(frozen=True)
class Conflict:
    read: ast.AST
    change: ast.AST | None
    """None for the clock, which moves by itself."""


class Staleness:
    """Use `project.fact(Staleness)`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._effects = project.fact(Effects)
        self._neighbours = cache(self._modules_beside)
        self._changes = cache(self._changes_in)
        self._loaded_before = cache(self._modules_before)
        self._ingredients = cache(self._literal_pieces)
        self._altering = cache(self._changes_that_alter)
        self._key = cache(self._key_of)

    def conflict(
        self, survey: Survey, place: ast.stmt, uses: Sequence[ast.AST], at_top_of: Sequence[Function] = ()
    ) -> Conflict | None:
        """Between what the surveyed code reads at `place` today, and all that may run from there until a use.

        `at_top_of` has the functions that it would open, if all the uses are in those.
        """
        at_task_start = bool(at_top_of) and all(map(self._starts_task, at_top_of))
        if not at_task_start and (clock := survey.first(Does.READS_CLOCK)):
            return Conflict(clock, None)
        suspects = self._suspects(survey, module_of(place))
        if not suspects:
            return None
        running, earlier = self._meanwhile(place, uses, at_task_start), self._loaded_before(place)

        def is_later(node: ast.AST) -> bool:
            unit = scope_of(node).unit
            if unit.outer:
                return unit in running
            return unit.module not in earlier and (
                unit.module is not module_of(place) or last_line(node) > place.lineno
            )

        later = (found for found in suspects if found.change and is_later(found.change))
        return next(
            (found for found in later if found.change and not self._follows_a_use(found.change, set(uses))), None
        )

    def _follows_a_use(self, change: ast.AST, uses: set[ast.AST]) -> bool:
        """A statement above it, in its own function, has surely made the value by then."""
        around = takewhile(lambda node: not isinstance(node, Code | ast.Module), (change, *ancestors(change)))
        statements = (node for node in around if isinstance(node, ast.stmt))
        earlier = (other for own in statements for other in block_of(own) if other.lineno < own.lineno)
        return any(self._surely_runs(statement, uses, ()) for statement in earlier)

    def _surely_runs(self, node: ast.AST, uses: set[ast.AST], inside: tuple[Function, ...]) -> bool:
        if node in uses:
            return True
        if not isinstance(node, _ALWAYS_EVALUATE_THEIR_PARTS):
            return False
        if isinstance(node, ast.keyword) and node.arg == "python_callable":
            return False  # a wrapper may put it off until the task
        function = defined_function(self._project.names, node.func) if isinstance(node, ast.Call) else None
        if isinstance(function, ast.FunctionDef) and not function.decorator_list and function not in inside:
            straight = takewhile(lambda statement: isinstance(statement, _ALWAYS_EVALUATE_THEIR_PARTS), function.body)
            is_lazy = any(isinstance(part, ast.Yield | ast.YieldFrom) for part in ast.walk(function))
            if not is_lazy and any(self._surely_runs(statement, uses, (*inside, function)) for statement in straight):
                return True
        return any(self._surely_runs(part, uses, inside) for part in ast.iter_child_nodes(node))

    def between_runs(self, survey: Survey, places: Sequence[ast.AST]) -> Conflict | None:
        """Between what the surveyed code reads, and all that a parse may run after its first run at the places."""
        suspects = self._suspects(survey, module_of(places[0]))
        return next(
            (found for found in suspects if found.change and not self._is_over_before(found.change, places)), None
        )

    def file_names(self, survey: Survey) -> set[str]:
        """Those that the code may read."""
        paths = (part for effect in survey.all(Does.READS_FILE) for part in _path_parts(effect.node))
        return {piece for piece in self._ingredients(*paths) if "." in piece.strip(".") and not piece.endswith(".py")}

    def _is_over_before(self, change: ast.AST, places: Sequence[ast.AST]) -> bool:
        """The parse makes the change, if at all, before anything leads to one of the places."""
        project = self._project
        if not project.phases.parsing(change):
            return True
        changing, reading = self.entrances([change]), self.entrances(places)
        return all(
            module_of(one) in self._loaded_before(other)
            or (module_of(one) is module_of(other) and one.lineno < other.lineno)
            for one in changing
            for other in reading
            if project.phases.parsing(one) & project.phases.parsing(other)
        )

    def entrances(self, nodes: Sequence[ast.AST]) -> list[ast.stmt]:
        """The top-level statements that may lead to the nodes."""
        graph = self._project.calls
        leading = {found for node in nodes for found in graph.leading_to(node)}
        modules = {found.module for found in leading if isinstance(found, Scope) and not found.outer}
        names = {getattr(found.node if isinstance(found, Scope) else found, "name", found) for found in leading}

        def may_lead(statement: ast.stmt) -> bool:
            parts = [part for part in evaluated(ast.Module([statement], [])) if isinstance(part, ast.expr)]
            named = (
                self._project.names.definition(part) for part in parts if isinstance(part, ast.Name | ast.Attribute)
            )
            spelt = {*map(last_name, parts), *(symbol.name for symbol in named if symbol)}
            return not set(nodes).isdisjoint(parts) or not names.isdisjoint(spelt)

        return [statement for module in modules for statement in module.tree.body if may_lead(statement)]

    def _suspects(self, survey: Survey, home: Module) -> list[Conflict]:
        """Each read with each change that would alter it, whenever that runs."""
        reads = [*survey.effects, *(Effect(Does.READS_ENVIRONMENT, read.call, "airflow") for read in survey.reads)]
        reads = [read for read in reads if read.does or known_call(read.name).gives is Kind.FRAME]
        distinct = {(read.name, self._key(read), _is_of_files(read) and read.node): read for read in reads}
        own = {effect.node for effect in survey.effects}
        return [
            Conflict(read.node, change.node)
            for read in distinct.values()
            for change in self._altering(read, home)
            if change.node not in own
        ]

    def _changes_that_alter(self, read: Effect, home: Module) -> list[Effect]:
        modules = (module for module in self._neighbours(home) if self._may_concern(module, read))
        return [change for module in modules for change in self._changes(module) if self._alters(change, read)]

    @staticmethod
    def _may_concern(module: Module, read: Effect) -> bool:
        """A quick sieve by the file's words."""
        if read.does & (Does.READS_FILE | Does.LISTS_FILES | Does.READS_REMOTE):
            return True
        library = _library_of(read)
        return module.fact(_may_set_environment) or bool(library and library in module.text)

    def _meanwhile(self, place: ast.stmt, uses: Sequence[ast.AST], at_task_start: bool) -> set[Scope]:
        """The functions that the rest of the parse may run, and then the tasks that lead to a use."""
        graph, home = self._project.calls, module_of(place)
        neighbours, earlier = self._neighbours(home), self._loaded_before(place)
        starts = [module.scope for module in neighbours if module not in earlier and module is not home]
        later = (found for found in home.tree.body if last_line(found) >= place.lineno and found is not place)
        called = (self._effects.direct(found).code for found in later if not isinstance(found, Function))
        starts += (inner_scope(code) for codes in called for code in codes)
        leading = [] if at_task_start else [node for use in uses for node in graph.leading_to(use)]
        users = [node for node in leading if isinstance(node, Scope) and node.outer and node.module in neighbours]
        is_callback = any(self._is_callback(scope.node) for scope in users)
        for module in neighbours:
            functions = (found for found in module.functions if inner_scope(found) in graph.handed)
            starts += (inner_scope(found) for found in functions if is_callback or self._runs_around_task(found))
        return graph.run_by([*starts, *users], neighbours, stop_at={module.scope for module in (home, *earlier)})

    def _changes_in(self, module: Module) -> list[Effect]:
        units = (module.tree, *module.functions, *module.nodes(ast.Lambda))
        changing = (Does.CHANGES | Does.MAY_DO_ANYTHING) & ~Does.BUILDS_TASK
        return [effect for unit in units for effect in self._effects.direct(unit).all(changing)]

    def _modules_beside(self, module: Module) -> dict[Module, None]:
        """All that may be loaded in one process with it."""
        project = self._project
        found = dict.fromkeys(
            project.modules[path] for path in project.phases.paths(project.phases.running(module.scope))
        )
        pending = list(found)
        for known in pending:
            new = {other: None for run in project.imports.of(known).values() for other in run if other not in found}
            found |= new
            pending += new
        return found

    def _modules_before(self, place: ast.stmt) -> set[Module]:
        """What its own file has imported by then."""
        project, module = self._project, module_of(place)
        statements = [found for found in module.import_statements if found in module.tree.body]
        run = [other for found in statements if found.lineno < place.lineno for other in project.imports.run_by(found)]
        paths = frozenset().union(*(project.loads(other.path) for other in run)) - {module.path}
        return {project.modules[path] for path in paths}

    def _starts_task(self, function: Function) -> bool:
        return self._project.phases.is_task_entry(function) and not self._is_callback(function)

    def _names_given_as(self, function: Function) -> Iterator[str]:
        is_task = task_decorator(self._project.names, function)
        for place in () if is_task else self._project.calls.fate(function).handed_at:
            outer = parent(place)
            is_decorated = isinstance(outer, Function | ast.Call)  # by `task`
            yield (outer.arg or "") if isinstance(outer, ast.keyword) else "python_callable" if is_decorated else ""

    def _is_callback(self, code: ast.AST) -> bool:
        """It may run after any task's work."""
        if not isinstance(code, Function):
            return False
        is_hook = class_around(code) and code.name in ("post_execute", "on_kill", "notify")
        return bool(is_hook) or any(name != "python_callable" for name in self._names_given_as(code))

    def _runs_around_task(self, function: Function) -> bool:
        if class_around(function):
            return function.name == "pre_execute" or (function.name == "execute" and _calls_super(function))
        return any(name in ("pre_execute", "on_execute_callback") for name in self._names_given_as(function))

    def _alters(self, change: Effect, read: Effect) -> bool:
        if change.does & Does.SETS_ENVIRONMENT:
            if read.does & Does.READS_ENVIRONMENT:
                return may_equal(self._key(change), _AIRFLOW_KEYS if read.name == "airflow" else self._key(read))
            return _is_of_files(read) and change.name.endswith("chdir")
        if _is_of_files(read) and self._may_write(change, read):
            return True
        if read.does & Does.READS_REMOTE and change.does & (Does.WRITES_REMOTE | Does.MAY_DO_ANYTHING):
            return True
        return self._configures(change, read)

    def _key_of(self, effect: Effect) -> str:
        node = effect.node
        if isinstance(node, ast.Subscript):
            return known_text(self._project.names, node.slice)
        is_keyed = isinstance(node, ast.Call) and node.args and effect.name in _KEYED
        return known_text(self._project.names, node.args[0]) if isinstance(node, ast.Call) and is_keyed else HOLE

    @staticmethod
    def _configures(change: Effect, read: Effect) -> bool:
        """Any call into a library that is not known to be harmless may set the defaults of its later calls."""
        is_setting = change.does & Does.CHANGES_OBJECT or isinstance(parent(change.node), ast.Expr)
        return bool(is_setting and _library_of(read)) and _library_of(change) == _library_of(read)

    def _may_write(self, change: Effect, read: Effect) -> bool:
        if change.does & Does.RUNS_COMMAND:
            return True
        if change.does & Does.WRITES_FILE and read.does & Does.LISTS_FILES:
            return True
        if not change.does & (Does.WRITES_FILE | Does.UNKNOWN):
            return False
        ours = self._ingredients(*_path_parts(read.node))
        if change.does & Does.UNKNOWN:
            return bool(ours and ours & self._ingredients(*_all_parts(change.node)))
        our_names = _file_names(ours)
        their_names = our_names and _file_names(self._ingredients(*_all_parts(change.node)))
        return not their_names or bool(our_names & their_names)

    def _literal_pieces(self, *parts: ast.AST) -> set[str]:
        """The literal pieces from which the expressions are made."""
        mappings, pending = self._project.fact(Mappings), list(parts)
        seen = set(pending)
        for node in pending:
            # What was read from a file is not its path.
            is_content = (
                isinstance(node, ast.Call) and known_call(self._project.fact(Kinds).callee(node)).does & Does.READS_FILE
            )
            if not is_content and not isinstance(node, Code | ast.ClassDef | ast.Constant):
                values = mappings.values(node)
                inner = (
                    values
                    if values != [node]
                    else [found for found in ast.iter_child_nodes(node) if isinstance(found, ast.expr | ast.keyword)]
                )
                pending += [found for found in inner if found not in seen]
                seen.update(inner)
        texts = (node.value for node in pending if isinstance(node, ast.Constant) and isinstance(node.value, str))
        return {piece for text in texts for piece in text.split("/") if len(piece) > 2}


def _library_of(effect: Effect) -> str:
    """Empty for Python's own, for Airflow and for a method."""
    top = effect.name.partition(".")[0]
    is_pythons = top in sys.stdlib_module_names or hasattr(builtins, top)
    return "" if is_pythons or top == "airflow" or top.startswith("<") else top


def _is_of_files(read: Effect) -> bool:
    return bool(read.does & (Does.READS_FILE | Does.LISTS_FILES))


def _may_set_environment(module: Module) -> bool:
    return bool(ENVIRONMENT_WORDS.search(module.text))


def _path_parts(read: ast.AST) -> list[ast.AST]:
    return _all_parts(read)[:1]


def _all_parts(node: ast.AST) -> list[ast.AST]:
    """What a call is given, with the object that it is called on."""
    if not isinstance(node, ast.Call):
        return []
    is_method = isinstance(node.func, ast.Attribute) and not _is_imported(node.func)
    owner = [node.func.value] if isinstance(node.func, ast.Attribute) and is_method else []
    return [*owner, *node.args, *(given.value for given in node.keywords)]


def _is_imported(node: ast.expr) -> bool:
    while isinstance(node, ast.Attribute):
        node = node.value
    symbol = symbol_of(node)
    return symbol is not None and isinstance(parent(symbol.bindings[0]), ast.Import)


def _file_names(pieces: Iterable[str]) -> set[str]:
    """By their endings, since the rest of a name may be computed."""
    return {piece.rpartition(".")[2] for piece in pieces if "." in piece}


def _calls_super(method: Function) -> bool:
    return any(scope_of(use).node is method for use in module_of(method).free_names.get("super", ()))
