"""Ids that the child's own tasks use: those of their siblings, and their own."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from dagfix.analysis.tree import ancestors, keyword, last_name, module_of, parent, span, string_value, text_of
from dagfix.rewrite.codemod import Blocked
from dagfix.rewrite.draft import range_of
from dagfix_codemods.subdags import renaming
from dagfix_codemods.subdags.child_settings import SCHEDULES, is_as_parents
from dagfix_codemods.subdags.mentions import Mention, Spot, all_mentions, branch_mention, whole_string
from dagfix_codemods.subdags.migration import Migration
from dagfix_codemods.subdags.reach import Reach, parts_of, shared_part
from dagfix_codemods.subdags.reading import is_from_context
from dagfix_codemods.subdags.strings import ANY, LIVE, only, overlap
from dagfix_codemods.subdags.tasks import WRAPPER, full_ids, group_labels

_TASK_ID, _DAG_ID, _RUN = "task_id", "dag_id", "run"
_CONF, _PARAMS, _NEIGHBOUR_RUNS = "conf", "params", "neighbour runs"
_ATTRIBUTES = {
    **dict.fromkeys(["task_id", "get_task", "get_task_instance"], _TASK_ID),
    **dict.fromkeys(["dag_id", "safe_dag_id", "is_subdag"], _DAG_ID),
    **dict.fromkeys(["get_task_instances", "tasks", "task_ids"], _RUN),
    **dict.fromkeys(["upstream_task_ids", "upstream_list", "downstream_task_ids", "downstream_list"], _RUN),
    "conf": _CONF,
}
_WORDS = {
    **dict.fromkeys(["task_instance_key_str", "AIRFLOW_CTX_DAG_ID"], _DAG_ID),
    **dict.fromkeys(["prev_ds", "prev_ds_nodash", "prev_execution_date"], _NEIGHBOUR_RUNS),
    **dict.fromkeys(["next_ds", "next_ds_nodash", "next_execution_date"], _NEIGHBOUR_RUNS),
    "AIRFLOW_CTX_TASK_ID": _TASK_ID,
    "params": _PARAMS,
}
_LOSSES = {
    _TASK_ID: "a task uses a task id, which gains the group's prefix",
    _DAG_ID: "a task uses its DAG's id, which becomes the parent's",
    _RUN: "a task looks at its run or its neighbours, which become the parent's",
    _CONF: "a task reads `dag_run.conf`, which becomes the parent's",
    _PARAMS: "the operator's `conf` no longer overrides the params that a task reads",
    _NEIGHBOUR_RUNS: "a task uses the previous or next date, which now follow the parent's schedule",
}
# The first part of a child's id is its parent's, and so is the first part of the parent's own.
_ROOT_ID = r"""\.r?(?:split|partition)\(\\?['"]\.\\?['"](?:, *1)?\)\[0\]"""
_IN_JINJA = re.compile(rf"(?<!\w)(?:dag|ti|task|task_instance|dag_run)\.(?=(\w+)\b(?!{_ROOT_ID}))")
_PARENT_DAG = re.compile(r"(?<=\bdag)\.parent_dag\b")
_TRIGGERED = re.compile(r"(?<![\w.])dag_run\.external_trigger\b")
_REPORTS = frozenset({"print", "debug", "info", "warning", "warn", "error", "exception", "critical"})


class InnerReferences:
    def __init__(self, migration: Migration) -> None:
        self._migration = migration
        self._reader = reader = migration.reader
        tasks = [task for task in migration.all_tasks if task.kind != WRAPPER]
        settings = [
            (keyword(migration.child.dag, key), site) for key in ("default_args", "params") for site in migration.sites
        ]
        starts = [
            *(part for task in tasks for part in parts_of(task)),
            *((one, site.child_frame) for one, site in settings if one),
        ]
        self.reach = Reach(reader, starts)
        builders = [frame.function for task in tasks for frame in (task.frame.chain() if task.frame else ())]
        self._builders = [function for function in dict.fromkeys(builders) if function is not migration.child.factory]
        pulls = [found for found in reader.project.fact(all_mentions) if found.kind == "pull" and found.dag is None]
        self._mentions = [found for found in pulls if self.reach.holds(found.home)]
        self._mentions += [branch_mention(reader, task) for task in tasks if task.is_branch]
        self._uses = list(self._context_uses())

    def settle(self) -> None:
        migration = self._migration
        self._follow_run()
        for mention in self._mentions:
            if mention.kind == "pull" and not mention.tasks:
                self._migration.lose("a pull without task_ids now also sees the parent's tasks", mention.home)
        bare = [(mention, spot) for mention in self._mentions for spot in mention.tasks if spot.values != {LIVE}]
        is_open = any(kind == _TASK_ID for kind, _ in self._uses) or bool(self._passed_ids())
        has_bare_group = any(
            "" in group_labels(self._reader, one) for task in migration.all_tasks for one in task.place.groups
        )
        if is_open or has_bare_group or not self._prefix_literals(bare):
            if _ids_are_unique(migration):
                migration.keeps_prefix = False
            elif has_bare_group:
                raise Blocked.at(migration.child.dag, "a group in the child has no prefix, and its ids may clash")
            elif not (is_open and self._prefix_literals(bare)):
                self._ask_the_group(bare)
        self._report()

    @cached_property
    def _shared(self) -> Reach:
        own = [*self._migration.region, *(site.call for site in self._migration.sites)]
        shared = shared_part(self._reader, self.reach, own)
        inside = {node for outer in (*own, *self._builders) for node in ast.walk(outer)}
        for function in self._builders:
            callers = self._reader.sites.calls(function)
            if callers is None or not set(callers) <= inside:
                shared.nodes.update(Reach(self._reader, [(function, None)]).nodes | dict.fromkeys(ast.walk(function)))
        return shared

    def _prefix_literals(self, bare: list[tuple[Mention, Spot]]) -> bool:
        migration = self._migration
        group = only(group_id for site in migration.sites for group_id in site.group_ids)
        if not bare:
            return True
        shared = self._shared
        if not group or any(
            shared.holds(spot.node or found.home) or LIVE in "".join(spot.values) for found, spot in bare
        ):
            return False
        self._alter(bare)
        return renaming.write(migration, [renaming.surrounded(migration, spot, [f"{group}."]) for _, spot in bare])

    def _ask_the_group(self, bare: list[tuple[Mention, Spot]]) -> None:
        """`child_id` gives the prefix of the running task's own group, so no other group may be involved."""
        migration = self._migration
        if not bare:
            return
        shared = self._shared
        is_flat = not any(task.place.groups for task in migration.all_tasks)
        grouped = [task for site in migration.sites for task in site.neighbourhood if task.place.groups]
        grouped = [task for task in grouped if task.call not in [own.call for own in migration.all_tasks]]
        in_groups = Reach(self._reader, (part for task in grouped for part in parts_of(task)))
        self._alter(bare)
        for mention, spot in dict.fromkeys(bare):
            home = spot.node or mention.home
            is_safe = is_flat and not (shared.holds(home) and in_groups.holds(home))
            if not is_safe or not renaming.write(migration, [renaming.in_own_group(migration, mention, spot)]):
                self._migration.lose(
                    f"a {mention.kind} names a task by an id that does not get the group's prefix", home
                )

    def _alter(self, bare: list[tuple[Mention, Spot]]) -> None:
        if any(mention.kind == "branch" for mention, _ in bare):
            self._migration.alter(["follow_task_ids_if_true", "follow_task_ids_if_false"])
        self._migration.alter(fields_holding(self._migration, [mention.home for mention, _ in bare]))

    def _passed_ids(self) -> list[ast.AST]:
        """Arguments that hand a sibling's bare id to an operator."""
        tasks = self._migration.all_tasks
        siblings = {text for task in tasks for text in task.ids} - {ANY}
        return [
            given.value
            for task in tasks
            for given in task.call.keywords
            if given.arg and "task_id" in given.arg and not re.match(r"task_id$|external_|follow_", given.arg)
            if overlap(self._reader.texts(given.value, task.frame) - {ANY, LIVE}, siblings)
        ]

    def _report(self) -> None:
        migration = self._migration
        harmless = set() if migration.keeps_prefix else {_TASK_ID}
        harmless |= set() if any(keyword(site.call, "conf") for site in migration.sites) else {_PARAMS}
        harmless |= {_NEIGHBOUR_RUNS} if all(is_as_parents(site, *SCHEDULES) for site in migration.sites) else set()
        for kind, home in dict(reversed(self._uses)).items():
            if kind not in harmless:
                self._migration.lose(_LOSSES[kind], home)
        for node in self._passed_ids() if migration.keeps_prefix else ():
            self._migration.lose("an operator is given a sibling's id without the group's prefix", node)
        if _PARAMS not in harmless:
            migration.note("The operator's conf goes with it.")

    def _jinja(self) -> Iterator[tuple[ast.AST | Path, Path, int, str]]:
        """Each template that the tasks render, as it is written, with its place."""
        constants = (node for node in self.reach.nodes if isinstance(node, ast.Constant) and string_value(node))
        for string in dict.fromkeys(map(whole_string, constants)):
            if "{{" in text_of(string) or "{%" in text_of(string):
                yield string, module_of(string).path, span(string)[0], text_of(string)
        yield from ((path, path, 0, self._reader.project.sources[path].text) for path in self.reach.templates)

    def _context_uses(self) -> Iterator[tuple[str, ast.AST | Path]]:
        for home, _, _, text in self._jinja():
            for code in re.findall(r"\{[{%].*?[%}]\}", text, re.DOTALL):
                yield from ((_ATTRIBUTES[name], home) for name in _IN_JINJA.findall(code) if name in _ATTRIBUTES)
                yield from ((_WORDS[word], home) for word in re.findall(r"\w+", code) if word in _WORDS)
        followed = {spot.node for mention in self._reader.project.fact(all_mentions) for spot in mention.tasks}
        followed |= {spot.node for mention in self._mentions for spot in mention.tasks}
        for node in self.reach.nodes:
            if kind := self._use_in_python(node, followed):
                yield from [] if _only_reports(node) else [(kind, node)]

    def _use_in_python(self, node: ast.AST, followed: set[ast.expr | None]) -> str | None:
        if not isinstance(node, ast.Attribute):
            text = string_value(node) or (last_name(node) if isinstance(node, ast.Name) else "")
            return next(
                (kind for word, kind in _WORDS.items() if word == text or ("_CTX_" in word and word in text)), None
            )
        kind = _ATTRIBUTES.get(node.attr)
        if kind is None or re.match(_ROOT_ID, module_of(node).text[span(node)[1] :][:40]):
            return None
        if is_from_context(self._reader, node.value):
            return None if last_name(node.value) == "self" and kind in (_CONF, _RUN) else kind
        is_in_pull = "xcom_pull" in text_of(whole_string(node)) or node in followed
        return kind if node.attr == "task_id" and not is_in_pull else None

    def _follow_run(self) -> None:
        """A task's DAG is now what its `parent_dag` was, and its run is no longer one that a task triggered."""
        for home, path, offset, text in self._jinja():
            for pattern, new, what in ((_PARENT_DAG, "", "parent_dag"), (_TRIGGERED, "true", "external_trigger")):
                for found in pattern.finditer(text):
                    self._replace(home, what, ((path, offset + found.start(), offset + found.end()), new))
        for node in self.reach.nodes:
            if isinstance(node, ast.Attribute) and node.attr == "external_trigger":
                self._replace(node, node.attr, None)
            elif isinstance(node, ast.Attribute) and node.attr == "parent_dag" and last_name(node.value) != "self":
                path, _, end = range_of(node)
                self._replace(node, node.attr, None if _is_tested(node) else ((path, span(node.value)[1], end), ""))

    def _replace(self, home: ast.AST | Path, what: str, replacement: renaming.Replacement | None) -> None:
        migration = self._migration
        if replacement is None or self._shared.holds(home):
            migration.lose(f"a task reads `{what}`, which has another value in a group", home)
            return
        renaming.write(migration, [replacement])
        migration.alter(fields_holding(migration, [home]))
        if what == "external_trigger":
            migration.note("`dag_run.external_trigger` was always true in the SubDAG, so its templates now say `true`.")
            if isinstance(home, ast.AST):
                migration.draft.write_above(
                    home, ["# `true` was dag_run.external_trigger, which always held in a SubDAG."]
                )


def _is_tested(node: ast.AST) -> bool:
    """As in `if dag.parent_dag:`, which asks whether this is a SubDAG."""
    return isinstance(parent(node), ast.If | ast.IfExp | ast.While | ast.Compare | ast.UnaryOp)


def _only_reports(node: ast.AST) -> bool:
    outer = list(ancestors(node))
    is_logged = any(isinstance(call, ast.Call) and last_name(call.func) in _REPORTS for call in outer)
    return is_logged or any(isinstance(statement, ast.Raise) for statement in outer)


def fields_holding(migration: Migration, homes: list[ast.AST | Path]) -> Iterator[str]:
    """The template fields that may show an edit of these strings and files."""
    if any(not isinstance(home, ast.Call | ast.Attribute) for home in homes):
        for task in {task for site in migration.sites for task in (*site.neighbourhood, *migration.tasks(site))}:
            reach = Reach(migration.reader, parts_of(task))
            if any(map(reach.holds, homes)):
                yield from sorted(task.profile.template_fields) if task.profile else ("op_args", "op_kwargs")


def _ids_are_unique(migration: Migration) -> bool:
    """Whether the child's tasks could join each parent under their bare ids."""
    for site in migration.sites:
        is_once = len(site.occurrences) == 1 and not site.occurrences[0].place.repeats
        own = migration.tasks(site)
        calls = {task.call for task in own}
        others = [
            task
            for task in site.neighbourhood
            if task.kind != WRAPPER
            and not (task.is_built_by(site.factory_call) if site.factory_call else task.call in calls)
        ]
        taken = {text for task in others for text in full_ids(task)}
        taken |= {label for task in others for group in task.place.groups for label in group_labels(site.reader, group)}
        if not is_once or overlap({text for task in own if task.kind != WRAPPER for text in full_ids(task)}, taken):
            return False
    return True
