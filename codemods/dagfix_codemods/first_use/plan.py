"""Which constants are made on first use, and whether that spares any DAG file anything."""

import ast
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from dagfix.analysis.airflow.api import decorator_name
from dagfix.analysis.airflow.processes import FileSet
from dagfix.analysis.flow.calls import call_given
from dagfix.analysis.flow.constants import Constant, constant_holding, obstacle_to_delay, survey_of
from dagfix.analysis.libraries.known_calls import Does
from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import (
    function_around,
    inner_scope,
    is_inside,
    last_line,
    last_name,
    module_of,
    parent,
    string_value,
    symbol_of,
    text_of,
)
from dagfix.rewrite.edit.lines import comments_above, own_comments, stands_alone
from dagfix.rewrite.engine.codemod import Blocked
from dagfix.rewrite.engine.wording import dag_files
from dagfix_codemods.first_use.caveats import caveat_of
from dagfix_codemods.first_use.getters import obstacle_to_getter

NEEDED_AT_PARSE_TIME = "the value is needed while the DAG is parsed"
_RUN_FROM_SOURCE = ("virtualenv", "external_python", "docker", "kubernetes")
_MANY_LINES = 4
_FEW_FILES = 10
_EDITS_FOR_EACH_SPARED = 4


@dataclass(frozen=True)
class Deferred:
    constant: Constant
    references: tuple[ast.expr, ...]
    """Those that need the real value."""
    home: Function | None
    """The one task function that uses it, and gets its assignment. Otherwise it becomes a cached function."""
    stays: bool
    """The constant is also kept, as a template."""
    is_dead: bool
    """Nothing needs the real value, and no function is made for it."""


@dataclass(frozen=True)
class Plan:
    deferred: tuple[Deferred, ...]
    """Each before those that are computed from it."""
    spared: FileSet
    """The DAG files that no longer compute it while they are parsed."""
    caveat: str | None


def plan(
    project: Project, root: Constant, settled: Collection[ast.expr] = (), staying: Collection[Constant] = ()
) -> Plan:
    """`settled` references are happy with a template, which the `staying` constants will hold."""
    return _Planner(project, settled, staying).plan(root)


class _Planner:
    def __init__(self, project: Project, settled: Collection[ast.expr], staying: Collection[Constant]) -> None:
        self._project = project
        self._phases = project.phases
        self._settled = settled
        self._staying = staying
        self._needed: dict[Constant, FileSet] = {}
        self._followers: dict[ast.expr, Constant] = {}

    def plan(self, root: Constant) -> Plan:
        loading = self._phases.parsing(root.statement)
        for reference in self._references(root):
            # The commonest answer, and far quicker than the whole search.
            if not loading & ~self._phases.parsing(reference) and not constant_holding(reference):
                raise Blocked.at(reference, NEEDED_AT_PARSE_TIME)
        self._check(root)
        spared = loading & ~self._needed_by(root)
        if not spared:
            raise Blocked.at(self._parse_time_use(root), NEEDED_AT_PARSE_TIME)
        chosen = self._worth_deferring(root, spared)
        deferred: dict[Constant, Deferred] = {}
        for constant in reversed(chosen):
            deferred[constant] = self._placed(constant, deferred)
        caveats = (
            caveat_of(self._project, found.constant, found.references, found.home) for found in deferred.values()
        )
        caveat = next(filter(None, caveats), None) or self._churn(deferred.values(), spared.bit_count())
        return Plan(tuple(reversed(deferred.values())), spared, caveat)

    def _references(self, constant: Constant) -> list[ast.expr]:
        return [found for found in self._project.names.references(constant.symbol) if found not in self._settled]

    def _check(self, constant: Constant) -> None:
        if obstacle := obstacle_to_delay(self._project, constant):
            raise Blocked(obstacle)
        if not stands_alone(constant.statement) or not stands_alone(constant.assignment):
            raise Blocked.at(constant.statement, "it shares its line with another statement")
        survey = survey_of(self._project, constant)
        doubt = survey.doubt or survey.first(Does.READS_REMOTE)
        if doubt and not self._project.names.references(constant.symbol):
            raise Blocked.at(doubt, "nothing uses the result, so the call may be there for its effect")
        for reference in self._references(constant):
            _check_reference(self._project, reference)

    def _needed_by(self, constant: Constant) -> FileSet:
        """The DAG files that need the value at parse time, even with all that follows from it deferred."""
        if constant not in self._needed:
            files = self._needed[constant] = 0
            for reference in self._references(constant):
                follower = self._follower(reference)
                files |= self._needed_by(follower) if follower else self._phases.parsing(reference)
            self._needed[constant] = files
        return self._needed[constant]

    def _follower(self, reference: ast.expr) -> Constant | None:
        """The constant that is computed from the reference, if it can wait too."""
        holder = constant_holding(reference) if self._phases.parsing(reference) else None
        if holder is None:
            return None
        try:
            self._check(holder)
        except Blocked:
            if holder in self._staying:
                raise
            return None
        self._followers[reference] = holder
        return holder

    def _parse_time_use(self, constant: Constant) -> ast.AST:
        for reference in self._references(constant):
            follower = self._followers.get(reference)
            if follower and self._needed[follower]:
                return self._parse_time_use(follower)
            if not follower and self._phases.parsing(reference):
                return reference
        return constant.statement

    def _worth_deferring(self, root: Constant, spared: FileSet) -> list[Constant]:
        """A follower stays as it is if only files that need the root anyway compute it."""
        finished: dict[Constant, None] = {}

        def visit(constant: Constant) -> None:
            for follower in self._followers_of(constant):
                is_needed = follower in self._staying or self._phases.parsing(follower.statement) & spared
                if is_needed and follower not in finished and follower != constant:
                    visit(follower)
            finished[constant] = None

        visit(root)
        return list(reversed(finished))

    def _followers_of(self, constant: Constant) -> Iterator[Constant]:
        """Last first, so that the finished list, reversed, is in source order."""
        return (self._followers[found] for found in reversed(self._references(constant)) if found in self._followers)

    def _placed(self, constant: Constant, followers: dict[Constant, Deferred]) -> Deferred:
        references, homes = [], set()
        for reference in self._references(constant):
            holder = self._followers.get(reference)
            follower = followers.get(holder) if holder else None
            if follower is None or not follower.is_dead:
                references.append(reference)
                homes.add(follower.home if follower else self._task_around(reference))
        home = homes.pop() if len(homes) == 1 else None
        stays = constant in self._staying
        is_dead = not references and (stays or not self._is_documented_setting(constant))
        return Deferred(constant, tuple(references), home if _fits(constant, home) else None, stays, is_dead)

    def _is_documented_setting(self, constant: Constant) -> bool:
        """Of a shared module, and with a comment or many lines: somebody wrote it to be kept."""
        is_parsed = constant.symbol.module.path in self._project.workspace.parsed_by_airflow
        is_shared = not is_parsed or self._phases.parsing(constant.statement).bit_count() > 1
        is_global = constant.symbol.scope.outer is None
        is_long = last_line(constant.statement) - constant.statement.lineno >= _MANY_LINES
        has_comment = bool(comments_above(constant.statement) or own_comments(constant.assignment))
        return is_global and is_shared and (has_comment or is_long)

    def _churn(self, deferred: Iterable[Deferred], spared: int) -> str | None:
        """Files that go on needing the value at parse time are edited and gain nothing."""
        references = (reference for found in deferred for reference in found.references)
        edited = len({module_of(reference) for reference in references if self._phases.parsing(reference)})
        is_lopsided = edited > max(_FEW_FILES, _EDITS_FOR_EACH_SPARED * spared)
        return f"it edits {edited} files that gain nothing, to spare {dag_files(spared)}" if is_lopsided else None

    def _task_around(self, reference: ast.expr) -> Function | None:
        function = function_around(reference)
        while function and not self._phases.is_task_entry(function):
            function = function_around(function)
        return function if function and _is_called_once(self._project, function) else None


def _is_called_once(project: Project, function: Function) -> bool:
    """Unlike a macro, a sensor's callable, or a function under a decorator that may retry it."""
    decorators = [decorator_name(project.names, found) for found in function.decorator_list]
    symbol = symbol_of(function)
    uses = project.names.references(symbol) if symbol else []
    if decorators:
        return (
            all(decorators)
            and "task.sensor" not in decorators
            and all(last_name(parent(use) or use) != "function" for use in uses)
        )
    return all(map(_is_given_to_run_once, uses))


def _is_given_to_run_once(use: ast.expr) -> bool:
    outer = parent(use)
    if isinstance(outer, ast.List):
        return _is_given_to_run_once(outer)
    if isinstance(outer, ast.Dict) and use in outer.values:
        return (string_value(outer.keys[outer.values.index(use)]) or "").endswith("_callback")
    call = call_given(use)
    name = (outer.arg or "") if isinstance(outer, ast.keyword) else ""
    return name.endswith("_callback") or (
        name == "python_callable" and call is not None and "Sensor" not in text_of(call.func)
    )


def _fits(constant: Constant, home: Function | None) -> bool:
    """Each name in the computation means the same in the function."""
    if home is None or module_of(home) is not constant.symbol.module or not is_inside(home, constant.symbol.scope.node):
        return False
    if constant.statement is not constant.assignment or "locals" in module_of(home).free_names:
        return False
    scope = inner_scope(home)
    names = [node.id for node in ast.walk(constant.assignment) if isinstance(node, ast.Name)]
    return not scope.declared and all(scope.lookup(name) is constant.symbol.scope.lookup(name) for name in names)


def _check_reference(project: Project, reference: ast.expr) -> None:
    if obstacle := obstacle_to_getter(project, reference):
        raise Blocked(obstacle)
    function = function_around(reference)
    if function and _runs_from_source(project, function):
        raise Blocked.at(reference, "a function that runs in another interpreter names it", "pass it as an argument")


def _runs_from_source(project: Project, function: Function) -> bool:
    if any(decorator_name(project.names, found).endswith(_RUN_FROM_SOURCE) for found in function.decorator_list):
        return True
    symbol = symbol_of(function)
    given = (parent(use) for use in (project.names.references(symbol) if symbol else ()))
    calls = (parent(keyword) for keyword in given if isinstance(keyword, ast.keyword))
    profiles = (project.classes.operator_built(call) for call in calls if isinstance(call, ast.Call))
    return any(profile and "_BasePythonVirtualenvOperator" in profile.lineage for profile in profiles)
