"""What is known and decided about one family while its change is put together."""

import ast
from collections.abc import Hashable, Iterable
from functools import cache, cached_property

from dagfix.analysis.airflow.edges import Edges
from dagfix.analysis.airflow.task import Form, Place, Task
from dagfix.analysis.python.tree import ancestors, block_of, inner_scope, is_inside, module_of
from dagfix.rewrite.edit import Editor
from dagfix.rewrite.engine.change import Review
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.subdags.find.context_reads import InJinja, Where
from dagfix_codemods.subdags.find.families import Site, uses_of
from dagfix_codemods.subdags.write.helper_module import is_helper


class Migration:
    def __init__(self, sites: list[Site]) -> None:
        self.program = sites[0].program
        self.project = self.program.project
        self.sites = sites
        self.child = sites[0].child
        self.version = self.program.version
        self.editor = Editor(self.project)
        self.edited: set[Hashable] = set()
        """The ids that are written already. Several references may share one."""
        self.losses: dict[Review, None] = {}
        """What a TaskGroup cannot keep. Any of these makes the change a decision."""
        self.effects: dict[str, None] = {}
        self.alters: dict[str, None] = {}
        self.keeps_prefix = True
        self.needs_join: set[Site] = set()
        self.needs_gate: set[Site] = set()
        self.built = cache(self._built)
        self.tasks = cache(lambda site: [task for task in self.built(site) if self._is_childs(task)])
        self.edges = cache(lambda site: Edges(self.program.wirings, self.tasks(site)))

    def lose(self, what: str, where: Where) -> None:
        if isinstance(where, InJinja):
            path, offset = where.template.source_offset(where.node.start if where.node else 0)
            self.losses[Review(what, path, self.project.sources[path].text.count("\n", 0, offset) + 1)] = None
        else:
            self.losses[Review(what, module_of(where).path, getattr(where, "lineno", 1))] = None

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
        return uses_of(self.program, self.child.name)

    @cached_property
    def region(self) -> list[ast.stmt]:
        """The statements that make and fill the child."""
        block = block_of(self.child.statement)
        start = block.index(self.child.statement)
        if self.child.factory:
            return block[
                start : -1 if isinstance(block[-1], ast.Return) and isinstance(block[-1].value, ast.Name) else None
            ]
        call = self.sites[0].call
        end = next((block.index(outer) for outer in ancestors(call) if outer in block), 0)
        if end <= start:
            cure = "build the child just above its operator"
            raise Blocked.at(call, "the operator is not made after its child, in the same block", cure)
        return block[start:end]

    @cached_property
    def all_tasks(self) -> list[Task]:
        return [task for site in self.sites for task in self.tasks(site)]

    def outermost_call(self, task: Task) -> ast.Call:
        """The call in the region that leads to the task."""
        calls = [task.call, *(frame.call for frame in (task.frame.chain() if task.frame else ()))]
        return [call for call in calls if self.is_in_region(call)][-1]

    def is_in_region(self, node: ast.AST) -> bool:
        return not self._statements.isdisjoint((node, *ancestors(node)))

    def free_name(self, *wishes: str) -> str:
        """One that the factory neither binds nor reads."""
        owner = self.child.factory or self.child.statement
        taken = {node.id for node in ast.walk(owner) if isinstance(node, ast.Name)}
        taken |= inner_scope(self.child.factory).symbols.keys() if self.child.factory else module_of(owner).names
        return next(name for name in (*wishes, *(f"{wishes[0]}_{n}" for n in range(2, 99))) if name not in taken)

    @cached_property
    def _statements(self) -> set[ast.AST]:
        return set(self.region)

    def _built(self, site: Site) -> list[Task]:
        """By the region, whichever DAG they are for."""
        return list(self.program.tasks.built_by(self.region, Place(site.child_frame), is_helper))

    def _is_childs(self, task: Task) -> bool:
        near = [task.call] if task.form in (Form.UNENTERED, Form.LIBRARY) else [task.decorator]
        is_given = any(part and is_inside(use, part) for use in self.uses for part in near)
        return is_given or self.child.dag in self.program.dags_of(task)
