"""Puts one family's change together, or finds why it must be left."""

import ast
from collections.abc import Iterator

from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import function_around, keyword, module_of, symbol_of
from dagfix.rewrite.edit.unused_code import Leftovers
from dagfix.rewrite.engine.change import Change, Skip
from dagfix.rewrite.engine.codemod import Blocked, change_at, skip_at
from dagfix.rewrite.engine.intended import InlinedSubDag, Rename, TaskArgument
from dagfix.rewrite.engine.suppression import is_suppressed
from dagfix_codemods.subdags.find.copied_examples import import_own_copy
from dagfix_codemods.subdags.find.families import Site, function_called, other_uses, site_of, takes_over_name
from dagfix_codemods.subdags.find.operators import OPERATOR
from dagfix_codemods.subdags.find.task_code import ChildCode
from dagfix_codemods.subdags.find.tasks import WRAPPER, full_ids, group_labels
from dagfix_codemods.subdags.find.values_by_caller import Reader
from dagfix_codemods.subdags.ids import outside_child
from dagfix_codemods.subdags.ids.inside_child import settle_prefix
from dagfix_codemods.subdags.ids.strings import ANY, LIVE, only
from dagfix_codemods.subdags.migration import Migration
from dagfix_codemods.subdags.settings import child_reads, parent_reads
from dagfix_codemods.subdags.settings.dag_arguments import settle_dag_arguments
from dagfix_codemods.subdags.settings.gate_and_join import Surroundings, wrappers
from dagfix_codemods.subdags.settings.operator_arguments import settings_of
from dagfix_codemods.subdags.write.group import Group
from dagfix_codemods.subdags.write.group_arguments import Parentage
from dagfix_codemods.subdags.write.operator import follow_uses, replace_operator


def plan(project: Project, calls: list[ast.Call]) -> Iterator[Change | Skip]:
    reader = project.fact(Reader)
    preparations: list[Change | None] = []
    families: dict[ast.Call, list[Site]] = {}
    for call in sorted(calls, key=lambda call: not project.may_change(module_of(call).path)):
        try:
            site = site_of(reader, call)
            families.setdefault(site.child.dag, []).append(site)
        except Blocked as blocked:
            change = import_own_copy(project, call)
            if change is None or change not in preparations:
                yield change or skip_at(call, _subject(call), _title(reader, call), blocked.obstacle)
            preparations.append(change)
    for sites in families.values():
        others = [site for family in families.values() if family is not sites for site in family]
        try:
            yield _change(Migration(reader, sites, _family_subject(sites)), others)
        except Blocked as blocked:
            for site in sites:
                yield skip_at(site.call, _subject(site.call), _title(reader, site.call), blocked.obstacle)


def _subject(call: ast.Call) -> str:
    function = function_around(call)
    return f"{function.name + ': ' if function else ''}{ast.unparse(keyword(call, 'task_id') or call.func)}"


def _family_subject(sites: list[Site]) -> str:
    factory = sites[0].child.factory
    return f"{module_of(factory).path.stem}.{factory.name}" if factory else _subject(sites[0].call)


def _title(reader: Reader, call: ast.Call) -> str:
    task_id = keyword(call, "task_id")
    label = task_id and only(reader.texts(task_id))
    return f"Turn the SubDAG `{label}` into a TaskGroup" if label else "Turn a SubDAG into a TaskGroup"


def _change(migration: Migration, others: list[Site]) -> Change:
    sites, draft, factory = migration.sites, migration.draft, migration.child.factory
    _check(migration)
    group = Group(migration)
    for site in sites:
        follow_uses(migration, site)
    code = ChildCode(migration)
    reads = child_reads.reads_of(migration, code)
    child_reads.follow_run(migration, code)
    settle_prefix(migration, code, child_reads.Read.TASK_ID in reads)
    child_reads.report_reads(migration, reads)
    outside_child.follow_mentions(migration, (text for site in others for text in site.child_ids))
    settle_dag_arguments(migration, code)
    parent_reads.report_leaks(migration, code)
    parentage = Parentage(migration)
    for site in sites:
        around = Surroundings(site, migration.outside(site))
        parent_reads.report_lookups(migration, code, site, around)
        outside_child.follow_branches(migration, site, around.before)
        replace_operator(migration, site, group, wrappers(migration, site, settings_of(migration, site), around))
    group.write(parentage.label, parentage.parent, parentage.is_ambient)

    _clean_up(migration, parentage, others)
    outside_child.report_other_names(migration)

    title = _title(migration.reader, sites[0].call)
    if factory and len(sites) > 1:
        title = f"Turn the {len(sites)} SubDAGs that `{factory.name}` builds into TaskGroups"
    prefix = "with the group's id in front of theirs" if migration.keeps_prefix else "under the ids that they had"
    return change_at(
        sites[0].call,
        _family_subject(sites),
        title,
        edits=draft.edits(),
        needs=tuple(dict.fromkeys(draft.needs)),
        frees=tuple(draft.frees),
        gain="no task holds a worker slot just to wait for the others",
        effect=" ".join([f"The tasks become the parent DAG's own, {prefix}.", *migration.effects]),
        caveat="; ".join(migration.losses.values()) or None,
        intends=(InlinedSubDag(tuple(dict.fromkeys(_renames(migration)))), *map(TaskArgument, migration.alters)),
        slots_freed=len(sites),
    )


def _clean_up(migration: Migration, parentage: Parentage, others: list[Site]) -> None:
    contested = {node for site in others for node in (site.call, site.child.dag)}
    leftovers = Leftovers(migration.project, migration.draft, contested)
    for function, calls in _factories(migration).items():
        leftovers.signature(function, calls)
    leftovers.sweep()
    for function, signature in leftovers.signatures.items():
        for new in parentage.new_parameters if function is migration.child.factory else ():
            signature.add(new, parentage.id_parameters)
        signature.write(migration.draft)


def _factories(migration: Migration) -> dict[Function, list[ast.Call]]:
    """The one that makes the child, and those that hand it on."""
    found: dict[Function, list[ast.Call]] = {}
    for call in (call for site in migration.sites for call in site.made_by):
        found.setdefault(function_called(migration.reader, call), []).append(call)
    return found


def _check(migration: Migration) -> None:
    project, factory = migration.project, migration.child.factory
    migration.require((2, 0), migration.sites[0].call, "a TaskGroup")
    for site in migration.sites[1:]:
        if is_suppressed(project, "subdags", module_of(site.call).path, site.call.lineno):
            raise Blocked.at(site.call, "another operator of the same factory is to be left as it is")
        if factory is None:
            raise Blocked.at(site.call, "one child is given to several operators")
    for task in migration.all_tasks:
        if OPERATOR in task.kind:
            raise Blocked.at(task.call, "it holds another SubDAG, which has to become a group first")
    for site in migration.sites:
        _check_inner_groups(migration, site)
    for function in _factories(migration):
        _check_factory(migration, function)


def _check_factory(migration: Migration, function: Function) -> None:
    for use in other_uses(migration.reader, function, migration.sites):
        if not migration.project.layout.is_test(module_of(use).path):
            raise Blocked.at(use, "the factory is also used for something else", "give that use a function of its own")
        migration.lose("a test that calls the factory has to be rewritten", use)
    symbol = symbol_of(function)
    is_rebound = any(takes_over_name(call) for site in migration.sites for call in site.made_by)
    obstacle = migration.project.exposure.of(symbol) if symbol and not is_rebound else None
    # A child's id, `file.factory`, often looks like what mock.patch is given.
    if obstacle and ("in a string" not in obstacle.reason or "patch" in migration.project.sources[obstacle.path].text):
        raise Blocked(obstacle)


def _check_inner_groups(migration: Migration, site: Site) -> None:
    """Airflow compares a nested group's bare id with the ids at the top of the DAG."""
    own = migration.tasks(site)
    labels = {label for task in own for group in task.place.groups for label in group_labels(site.reader, group)}
    if labels and migration.version < (2, 7) and keyword(site.child.dag, "default_args"):
        migration.lose("before Airflow 2.7 the child's default_args do not reach the groups inside it")
    for task in migration.outside(site) if labels - {ANY, ""} else ():
        outermost = group_labels(site.reader, task.place.groups[0]) if task.place.groups else task.ids
        if outermost & labels - {ANY, ""}:
            raise Blocked.at(task.call, "a group in the child has the id of a task of the parent", "rename one")


def _renames(migration: Migration) -> Iterator[Rename]:
    for site in migration.sites:
        ids = [text for task in migration.tasks(site) if task.kind != WRAPPER for text in sorted(full_ids(task))]
        for parent_id in sorted(site.parent_ids):
            for group_id in sorted(site.group_ids):
                prefix = f"{group_id}." if migration.keeps_prefix else ""
                for task_id in (text.replace(LIVE, ANY) for text in ids):
                    yield Rename(
                        f"{parent_id}.{group_id.rpartition('.')[2]}.{task_id}",
                        f"{parent_id}.{prefix}{task_id}",
                        parent_id,
                    )
