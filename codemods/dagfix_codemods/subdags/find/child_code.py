"""The code and templates that one family's tasks run, and which of that other tasks run too."""

import ast
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from dagfix.analysis.airflow.task_code import Reach, parts_of
from dagfix.analysis.python.scopes import Function, Symbol
from dagfix.analysis.python.tree import keyword, parent, string_value
from dagfix_codemods.subdags.find.context_reads import InJinja, reads_in, templates_of
from dagfix_codemods.subdags.find.program import real
from dagfix_codemods.subdags.ids.references import Reference, References, of_branch
from dagfix_codemods.subdags.migration import Migration


class ChildCode:
    def __init__(self, migration: Migration) -> None:
        self._migration = migration
        self._project = migration.project
        self._tasks = real(migration.all_tasks)
        self.work = self._reach(with_callbacks=False)
        """Less the callbacks, which report on whatever task they are given and so follow a rename by nature."""
        self.reach = self._reach(with_callbacks=True)
        self.reads = reads_in(self._project, self.work)

    def _reach(self, with_callbacks: bool) -> Reach:
        starts = [part for task in self._tasks for part in parts_of(task, with_callbacks)]
        for site in self._migration.sites:
            starts += [bound for key in ("default_args", "params") for bound in site.child_argument(key)]
        return Reach(self._project, starts, with_callbacks)

    @cached_property
    def references(self) -> list[Reference]:
        """To tasks of the same DAG."""
        branches = (of_branch(self._migration.program, task) for task in self._tasks if task.is_branch)
        return [*self._project.fact(References).pulls_in(self.reach), *branches]

    def is_shared(self, home: ast.AST | Path) -> bool:
        """Whether other tasks may run it too."""
        program = self._migration.program
        if any(site.parent_dag.work.holds(home) for site in self._migration.sites):
            return True
        leading = (symbol for symbol in self._symbols if program.reach_of(symbol).holds(home))
        uses = (use for symbol in leading for use in program.names.references(symbol) if not self._is_own(use))
        return self._of_others.holds(home) or any(program.reach_from(_with_keys(use)).holds(home) for use in uses)

    def _is_own(self, node: ast.AST) -> bool:
        return node in self._built or node in self.reach.nodes

    @cached_property
    def _builders(self) -> set[Function]:
        frames = (frame for task in self._tasks for frame in (task.frame.chain() if task.frame else ()))
        return {one.function for one in frames if any(self._migration.is_in_region(up.call) for up in one.chain())}

    @cached_property
    def _built(self) -> set[ast.AST]:
        """The code that builds the child."""
        own = (*self._migration.region, *(site.call for site in self._migration.sites), *self._builders)
        return {node for outer in own for node in ast.walk(outer)}

    @cached_property
    def _symbols(self) -> set[Symbol]:
        named = (self._project.names.definition(node) for node in self._built if isinstance(node, ast.Name))
        return {symbol for symbol in (*self.reach.symbols, *named) if symbol and symbol.scope.outer is None}

    @cached_property
    def _of_others(self) -> Reach:
        """The template files that other code names too, and the builders that it calls too."""
        starts: list[ast.AST] = []
        for path in self.reach.templates:
            modules = (module for module in self._project.loaded_modules if path.name in module.text)
            strings = (node for module in modules for node in module.nodes(ast.Constant) if not self._is_own(node))
            starts += [node for node in strings if (string_value(node) or "").endswith(path.name)]
        for function in self._builders:
            callers = self._migration.program.sites.calls(function)
            starts += ast.walk(function) if callers is None or not set(callers) <= self._built else ()
        return Reach(self._project, [(start, None) for start in starts])


def _with_keys(use: ast.expr) -> ast.expr:
    """Whoever reads `QUERIES["a"]` does not run the other queries."""
    outer = parent(use)
    return _with_keys(outer) if isinstance(outer, ast.Subscript) and outer.value is use else use


def uses_in_jinja(migration: Migration, reach: Reach, names: set[str]) -> list[InJinja]:
    """Of macros or filters."""
    found = []
    for template in templates_of(migration.project, reach) if names else ():
        found += [InJinja(template, node) for node in (*template.uses, *template.filters) if node.name in names]
        found += [InJinja(template, None)] * (not template.is_readable and bool(names & template.words))
    return found


def fields_holding(migration: Migration, homes: Iterable[ast.AST | Path], anywhere: bool = False) -> list[str]:
    """The template fields, of the child's tasks or of any, that may show an edit of these strings and files."""
    project, program = migration.project, migration.program
    homes = [home for home in homes if not isinstance(home, ast.Attribute)]
    tasks = list(migration.all_tasks) if homes else []
    for home in homes if anywhere else ():
        tasks += program.tasks.all if isinstance(home, Path) else program.files_running(home).tasks
    found: set[str] = set()
    for task in (task for task in dict.fromkeys(tasks) if not keyword(task.call, "subdag")):
        fields = task.profile.template_fields if task.profile else ("op_args", "op_kwargs")
        if not found.issuperset(fields) and any(map(Reach(project, parts_of(task)).holds, homes)):
            found.update(fields)
    return sorted(found)
