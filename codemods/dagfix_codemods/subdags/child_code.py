"""The code and templates that one family's tasks run, and which of that other tasks run too."""

import ast
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from dagfix.analysis.tree import keyword, module_of, span, string_value, text_of
from dagfix_codemods.subdags.mentions import Mention, all_mentions, branch_mention, whole_string
from dagfix_codemods.subdags.migration import Migration
from dagfix_codemods.subdags.reach import Reach, parts_of, shared_part
from dagfix_codemods.subdags.tasks import WRAPPER, Builders

Home = ast.AST | Path


class ChildCode:
    def __init__(self, migration: Migration) -> None:
        self._migration = migration
        self._reader = migration.reader
        self._tasks = [task for task in migration.all_tasks if task.kind != WRAPPER]
        self.reach = self._reach(with_callbacks=True)
        self.work = self._reach(with_callbacks=False)
        """Less the callbacks, which report on whatever task they are given and so follow a rename by nature."""

    def _reach(self, with_callbacks: bool) -> Reach:
        migration = self._migration
        given = filter(None, (keyword(migration.child.dag, key) for key in ("default_args", "params")))
        starts = [part for task in self._tasks for part in parts_of(task, with_callbacks)]
        starts += [(node, site.child_frame) for node in given for site in migration.sites]
        return Reach(self._reader, starts, with_callbacks)

    @cached_property
    def mentions(self) -> list[Mention]:
        """Of tasks in the same DAG."""
        pulls = (found for found in self._reader.project.fact(all_mentions) if found.kind == "pull" and not found.dag)
        branches = (branch_mention(self._reader, task) for task in self._tasks if task.is_branch)
        return [*(pull for pull in pulls if self.reach.holds(pull.home)), *branches]

    @cached_property
    def shared(self) -> Reach:
        migration = self._migration
        own = [*migration.region, *(site.call for site in migration.sites)]
        shared = shared_part(self._reader, self.reach, own)
        frames = (frame for task in self._tasks for frame in (task.frame.chain() if task.frame else ()))
        builders = {one.function for one in frames if any(migration.is_in_region(up.call) for up in one.chain())}
        inside = {node for outer in (*own, *builders) for node in ast.walk(outer)}
        for function in builders:
            callers = self._reader.sites.calls(function)
            if callers is None or not set(callers) <= inside:
                reached = Reach(self._reader, [(node, None) for node in ast.walk(function)])
                shared.nodes.update(reached.nodes)
                shared.templates.update(reached.templates)
        return shared


def templates_in(migration: Migration, reach: Reach) -> Iterator[tuple[Home, Path, int, str]]:
    """Each string and file that holds Jinja, with its place and its text as it is written."""
    constants = (node for node in reach.nodes if isinstance(node, ast.Constant) and string_value(node))
    for string in dict.fromkeys(map(whole_string, constants)):
        if "{{" in text_of(string) or "{%" in text_of(string):
            yield string, module_of(string).path, span(string)[0], text_of(string)
    yield from ((path, path, 0, migration.project.sources[path].text) for path in reach.templates)


def fields_holding(migration: Migration, homes: list[Home], anywhere: bool = False) -> list[str]:
    """The template fields, of the child's tasks or of any, that may show an edit of these strings and files."""
    project = migration.project
    homes = [home for home in homes if not isinstance(home, ast.Call | ast.Attribute)]
    tasks = migration.all_tasks if homes else []
    for home in homes if anywhere else ():
        paths = project.dag_files if isinstance(home, Path) else project.phases.paths(project.phases.parsing(home))
        tasks = [*tasks, *(task for path in paths for task in project.fact(Builders).of_file(project.modules[path]))]
    holding = [task for task in tasks if any(map(Reach(migration.reader, parts_of(task)).holds, homes))]
    fields = (task.profile.template_fields if task.profile else ("op_args", "op_kwargs") for task in holding)
    return sorted({name for names in fields for name in names})
