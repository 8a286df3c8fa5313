"""The code and templates that one family's tasks run, and which of that other tasks run too."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from dagfix.analysis.python.tree import keyword, module_of, span, string_value, text_of
from dagfix_codemods.subdags.find.reachable import Reach, is_callback, parts_of, shared_part
from dagfix_codemods.subdags.find.tasks import WRAPPER, Builders, Task
from dagfix_codemods.subdags.ids.references import Mention, all_mentions, branch_mention, whole_string
from dagfix_codemods.subdags.migration import Migration

Home = ast.AST | Path


class ChildCode:
    def __init__(self, migration: Migration) -> None:
        self._migration = migration
        self._reader = migration.reader
        self._tasks = [task for task in migration.all_tasks if task.kind != WRAPPER]
        self.work = self._reach(with_callbacks=False)
        """Less the callbacks, which report on whatever task they are given and so follow a rename by nature."""
        self.reach = self._reach(with_callbacks=True) if self._has_callbacks() else self.work

    def _has_callbacks(self) -> bool:
        calls = (call for task in self._tasks for call in task.calls)
        return self.work.skips_callbacks or any(is_callback(given.arg) for call in calls for given in call.keywords)

    def _reach(self, with_callbacks: bool) -> Reach:
        migration = self._migration
        given = filter(None, (keyword(migration.child.dag, key) for key in ("default_args", "params")))
        starts = [part for task in self._tasks for part in parts_of(task, with_callbacks)]
        starts += [(node, site.child_frame) for node in given for site in migration.sites]
        return Reach(self._reader, starts, with_callbacks)

    @cached_property
    def _pulls(self) -> list[Mention]:
        return [found for found in self._reader.project.fact(all_mentions) if found.kind == "pull" and not found.dag]

    @cached_property
    def other_pulls(self) -> list[Mention]:
        """Those within one DAG that the child does not run."""
        return [pull for pull in self._pulls if not self.reach.holds(pull.home)]

    @cached_property
    def parents_tasks(self) -> list[Task]:
        sites = self._migration.sites
        parents = {dag for site in sites for dag in site.parents}
        tasks = dict.fromkeys(task for site in sites for task in self._migration.outside(site))
        dags = {call: self._reader.dags.dags(call).found for call in {task.call for task in tasks}}
        own = (task for task in tasks if not dags[task.call] or parents.intersection(dags[task.call]))
        return [task for task in own if not keyword(task.call, "subdag")]

    @cached_property
    def of_parents(self) -> Reach:
        return work_of(self._migration, self.parents_tasks)

    @cached_property
    def mentions(self) -> list[Mention]:
        """Of tasks in the same DAG."""
        branches = (branch_mention(self._reader, task) for task in self._tasks if task.is_branch)
        return [*(pull for pull in self._pulls if self.reach.holds(pull.home)), *branches]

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


def work_of(migration: Migration, tasks: Iterable[Task]) -> Reach:
    parts = (part for task in tasks if task.kind != WRAPPER for part in parts_of(task, with_callbacks=False))
    return Reach(migration.reader, parts, with_callbacks=False)


def templates_in(migration: Migration, reach: Reach) -> Iterator[tuple[Home, Path, int, str]]:
    """Each string and file that holds Jinja, with its place and its text as it is written."""
    constants = (node for node in reach.nodes if isinstance(node, ast.Constant) and string_value(node))
    for string in dict.fromkeys(map(whole_string, constants)):
        if "{{" in text_of(string) or "{%" in text_of(string):
            yield string, module_of(string).path, span(string)[0], text_of(string)
    yield from ((path, path, 0, migration.project.sources[path].text) for path in reach.templates)


def tags_in(migration: Migration, reach: Reach) -> Iterator[tuple[Home, str]]:
    for home, _, _, text in templates_in(migration, reach):
        yield from ((home, tag) for tag in re.findall(r"\{[{%].*?[%}]\}", text, re.DOTALL))


def uses_in_jinja(migration: Migration, reach: Reach, names: set[str]) -> list[Home]:
    """Of macros or filters."""
    tags = tags_in(migration, reach) if names else ()
    return [home for home, tag in tags if names.intersection(re.findall(r"""(?<![\w.'"])\w+\b(?!=[^=])""", tag))]


def fields_holding(migration: Migration, homes: list[Home], anywhere: bool = False) -> list[str]:
    """The template fields, of the child's tasks or of any, that may show an edit of these strings and files."""
    project = migration.project
    homes = [home for home in homes if not isinstance(home, ast.Call | ast.Attribute)]
    tasks = migration.all_tasks if homes else []
    for home in homes if anywhere else ():
        paths = project.dag_files if isinstance(home, Path) else project.phases.paths(project.phases.parsing(home))
        tasks = [*tasks, *(task for path in paths for task in project.fact(Builders).of_file(project.modules[path]))]
    found: set[str] = set()
    for task in dict.fromkeys(tasks):
        fields = task.profile.template_fields if task.profile else ("op_args", "op_kwargs")
        if not found.issuperset(fields) and any(map(Reach(migration.reader, parts_of(task)).holds, homes)):
            found.update(fields)
    return sorted(found)
