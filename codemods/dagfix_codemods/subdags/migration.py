"""What is known and decided about one family while its change is put together."""

import ast
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from dagfix.analysis.python.tree import block_of, inner_scope, is_inside, module_of, statement_of
from dagfix.rewrite.edit.draft import Draft
from dagfix.rewrite.edit.quotes import preferred_quote, string_literal
from dagfix.rewrite.engine.change import Import
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.subdags.find.families import Site, uses_of
from dagfix_codemods.subdags.find.tasks import FOREIGN, WRAPPER, Builders, Place, Task
from dagfix_codemods.subdags.find.values_by_caller import Reader
from dagfix_codemods.subdags.versions import oldest_version


class Migration:
    def __init__(self, reader: Reader, sites: list[Site], subject: str) -> None:
        self.reader = reader
        self.project = reader.project
        self.sites = sites
        self.child = sites[0].child
        self.version = self.project.fact(oldest_version)
        self.draft = Draft(self.project.sources, f"{module_of(self.child.dag).path}:{subject}")
        self.losses: dict[str, str] = {}
        """What a TaskGroup cannot keep, each with its first place. Any of these makes the change a decision."""
        self.effects: dict[str, None] = {}
        self.alters: dict[str, None] = {}
        self.keeps_prefix = True
        self.needs_join: set[Site] = set()
        self.needs_gate: set[Site] = set()
        self._built: dict[Site, list[Task]] = {}
        self._tasks: dict[Site, list[Task]] = {}

    def lose(self, what: str, where: ast.AST | Path | None = None) -> None:
        place = ""
        if isinstance(where, Path):
            place = f" ({self.project.layout.relative(where)})"
        elif where:
            place = f" ({self.project.place(where)})"
        self.losses.setdefault(what, what + place)

    def note(self, effect: str) -> None:
        self.effects[effect] = None

    def alter(self, names: Iterable[str]) -> None:
        self.alters.update(dict.fromkeys(names))

    def require(self, version: tuple[int, int], node: ast.AST, what: str) -> None:
        if self.version < version:
            wanted = ".".join(map(str, version))
            raise Blocked.at(node, f"{what} needs Airflow {wanted}", f"pass --target-version {wanted} or later")

    @cached_property
    def uses(self) -> list[ast.Name]:
        """Of the child's variable."""
        return uses_of(self.reader, self.child.name)

    @cached_property
    def region(self) -> list[ast.stmt]:
        """The statements that make and fill the child."""
        block = block_of(self.child.statement)
        following = block[block.index(self.child.statement) :]
        if self.child.factory:
            last = following[-1]
            return following[:-1] if isinstance(last, ast.Return) and isinstance(last.value, ast.Name) else following
        call = self.sites[0].call
        end = next((position for position, statement in enumerate(following) if is_inside(call, statement)), 0)
        if not end:
            raise Blocked.at(call, "the operator is not made after its child, in the same block")
        return following[:end]

    def built(self, site: Site) -> list[Task]:
        """By the region, whichever DAG they are for."""
        if site not in self._built:
            self._built[site] = list(self.project.fact(Builders).tasks(self.region, Place(site.child_frame)))
        return self._built[site]

    def tasks(self, site: Site) -> list[Task]:
        if site not in self._tasks:
            self._tasks[site] = [task for task in self.built(site) if self._is_childs(task)]
        return self._tasks[site]

    @cached_property
    def all_tasks(self) -> list[Task]:
        return [task for site in self.sites for task in self.tasks(site)]

    def outermost_call(self, task: Task) -> ast.Call:
        """The call in the region that leads to the task."""
        calls = [task.call, *(frame.call for frame in (task.frame.chain() if task.frame else ()))]
        return [call for call in calls if self.is_in_region(call)][-1]

    def is_in_region(self, node: ast.AST) -> bool:
        return any(is_inside(node, statement) for statement in self.region)

    def outside(self, site: Site) -> list[Task]:
        """The other tasks of the DAG files that run the operator, itself among them."""
        if site.made_by:
            return [task for task in site.neighbourhood if not task.is_built_by(site.made_by[0])]
        own = {self.outermost_call(task) for task in self.tasks(site)}
        return [
            task for task in site.neighbourhood if not any(task.call is one or task.is_built_by(one) for one in own)
        ]

    def literal(self, value: object, near: ast.AST) -> str:
        return string_literal(value, module_of(near).fact(preferred_quote)) if isinstance(value, str) else repr(value)

    def imported(self, near: ast.AST, module: str, name: str) -> str:
        """Makes one of Airflow's names available, and returns how it is spelt there."""
        file = module_of(near)
        symbol = file.scope.symbols.get(name)
        origins = self.reader.names.origins(symbol.bindings[0]) if symbol else ()
        if symbol and all(isinstance(found, str) and found.startswith("airflow.") for found in origins or [None]):
            self.draft.keep(symbol.bindings[0])
            if statement_of(symbol.bindings[0]).lineno < statement_of(near).lineno:
                return name
        is_taken = bool(self.reader.names.from_star(file, name)) or (name in file.names and not origins)
        self.draft.needs.append(Import(file.path, module, name, f"airflow_{name}" if is_taken else None))
        return self.draft.needs[-1].bound_name

    def free_name(self, *wishes: str) -> str:
        """One that the factory neither binds nor reads."""
        owner = self.child.factory or self.child.statement
        taken = {node.id for node in ast.walk(owner) if isinstance(node, ast.Name)}
        taken |= inner_scope(self.child.factory).symbols.keys() if self.child.factory else module_of(owner).names
        return next(name for name in (*wishes, *(f"{wishes[0]}_{n}" for n in range(2, 99))) if name not in taken)

    def _is_childs(self, task: Task) -> bool:
        if given := task.given("dag"):
            values = [value for bound in given for value, _ in self.reader.values(*bound)]
            if not all(isinstance(value, ast.Constant) for value in values):
                return self.child.dag in values
        decorators = task.function.decorator_list if task.function else []
        if any(is_inside(use, decorator) for use in self.uses for decorator in decorators):
            return True
        if task.kind in (WRAPPER, FOREIGN) and any(is_inside(use, task.call) for use in self.uses):
            return True
        return self.child.dag in self.reader.dags.dags(task.call).found
