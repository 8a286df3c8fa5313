"""Puts one family's change together, or finds why it must be left."""

import ast
from collections.abc import Iterator, Mapping

from dagfix.analysis.flow.strings import HOLE
from dagfix.analysis.project import Project
from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import function_around, keyword, module_of, symbol_of
from dagfix.rewrite.edit.unused import UnusedCode
from dagfix.rewrite.engine.change import Change
from dagfix.rewrite.engine.codemod import Blocked
from dagfix.rewrite.engine.intended import InlinedSubDag, Rename, TaskArgument
from dagfix.rewrite.engine.suppression import is_suppressed
from dagfix.words import some
from dagfix_codemods.subdags.find.child_code import ChildCode
from dagfix_codemods.subdags.find.families import Site, function_called, other_uses, site_of, takes_over_name
from dagfix_codemods.subdags.find.operators import OPERATOR, operator_calls
from dagfix_codemods.subdags.find.program import Program, real
from dagfix_codemods.subdags.ids import outside_child
from dagfix_codemods.subdags.ids.inside_child import settle_prefix
from dagfix_codemods.subdags.ids.patterns import shown
from dagfix_codemods.subdags.migration import Migration
from dagfix_codemods.subdags.settings import child_reads, parent_reads
from dagfix_codemods.subdags.settings.caps import report_caps
from dagfix_codemods.subdags.settings.dag_arguments import settle_dag_arguments
from dagfix_codemods.subdags.settings.dates import report_dates
from dagfix_codemods.subdags.settings.gate_and_join import Surroundings, wrappers
from dagfix_codemods.subdags.settings.operator_arguments import settings_of
from dagfix_codemods.subdags.write.group import Group
from dagfix_codemods.subdags.write.group_arguments import GroupArguments
from dagfix_codemods.subdags.write.operator import follow_uses, replace_operator


def as_they_stand(project: Project) -> tuple[list[Change], dict[ast.Call, Obstacle]]:
    """The migrations that need no preparation, and what blocks each other operator."""
    program, calls, changes, left = project.fact(Program), operator_calls(project), [], {}
    families: dict[ast.Call, list[Site]] = {}
    for call in sorted(calls, key=lambda call: not project.may_change(module_of(call).path)):
        try:
            site = site_of(program, call)
            families.setdefault(site.child.dag, []).append(site)
        except Blocked as blocked:
            left[call] = blocked.obstacle
    all_sites = [site for sites in families.values() for site in sites]
    contested: dict[ast.AST, ast.AST] = {
        node: site.child.dag for site in all_sites for node in (site.call, site.child.dag)
    }
    for sites in families.values():
        try:
            changes.append(_change(Migration(sites), all_sites, contested))
        except Blocked as blocked:
            left.update(dict.fromkeys((site.call for site in sites), blocked.obstacle))
    return changes, left


def subject_of(call: ast.Call) -> str:
    function = function_around(call)
    return f"{function.name + ': ' if function else ''}{ast.unparse(keyword(call, 'task_id') or call.func)}"


def _family_subject(sites: list[Site]) -> str:
    factory = sites[0].child.factory
    return f"{module_of(factory).path.stem}.{factory.name}" if factory else subject_of(sites[0].call)


def title_of(program: Program, calls: list[ast.Call]) -> str:
    given = filter(None, (keyword(call, "task_id") for call in calls))
    labels = sorted({f"`{shown(text)}`" for node in given for text in program.texts(node) - {HOLE}})
    names = f" {some(labels, 3)}" if labels else ""
    if len(calls) > 1 or len(labels) > 1:
        return f"Turn the SubDAGs{names} into TaskGroups"
    return f"Turn {'the' if labels else 'a'} SubDAG{names} into a TaskGroup"


def _change(migration: Migration, all_sites: list[Site], contested: Mapping[ast.AST, ast.AST]) -> Change:
    sites = migration.sites
    _check(migration)
    group = Group(migration)
    for site in sites:
        follow_uses(migration, site)
    code = ChildCode(migration)
    reads = child_reads.changed_reads(migration, code)
    child_reads.follow_run(migration, code)
    settle_prefix(migration, code, any(why == child_reads.TASK_ID for why, _ in reads))
    child_reads.report_reads(migration, reads)
    outside_child.follow_references(migration, all_sites)
    settle_dag_arguments(migration)
    arguments = GroupArguments(migration)
    for site in sites:
        around = Surroundings(site)
        report_dates(migration, site)
        report_caps(migration, site)
        parent_reads.report_walks(migration, site)
        parent_reads.report_leaks(migration, code, site)
        parent_reads.report_lookups(migration, code, site, around)
        outside_child.follow_branches(migration, site, around.before)
        replace_operator(migration, site, wrappers(migration, site, settings_of(migration, site), around))
    group.write(arguments.label, arguments.parent, arguments.is_ambient)
    _clean_up(migration, arguments, contested)
    outside_child.report_other_names(migration)

    prefix = "with the group's id in front of theirs" if migration.keeps_prefix else "under the ids that they had"
    return migration.editor.change(
        sites[0].call,
        _family_subject(sites),
        title_of(migration.program, [site.call for site in sites]),
        gain="no task holds a worker slot just to wait for the others",
        effect=" ".join([f"The tasks become the parent DAG's own, {prefix}.", *migration.effects]),
        caveat="; ".join(dict.fromkeys(loss.reason for loss in migration.losses)) or None,
        review=tuple(migration.losses),
        intends=(InlinedSubDag(tuple(dict.fromkeys(_renames(migration)))), *map(TaskArgument, migration.alters)),
        slots_freed=len(sites),
    )


def _clean_up(migration: Migration, arguments: GroupArguments, contested: Mapping[ast.AST, ast.AST]) -> None:
    unused = UnusedCode(migration.editor, contested, migration.child.dag)
    for function, calls in _factories(migration).items():
        unused.signature(function, calls)
    unused.sweep()
    for function, signature in unused.signatures.items():
        for new in arguments.new_parameters if function is migration.child.factory else ():
            signature.add(new, arguments.id_parameters)
        signature.write()


def _factories(migration: Migration) -> dict[Function, list[ast.Call]]:
    """The one that makes the child, and those that hand it on."""
    found: dict[Function, list[ast.Call]] = {}
    for call in (call for site in migration.sites for call in site.made_by):
        found.setdefault(function_called(migration.program, call), []).append(call)
    return found


def _check(migration: Migration) -> None:
    project, factory = migration.project, migration.child.factory
    migration.require((2, 0), migration.sites[0].call, "a TaskGroup")
    for site in migration.sites[1:]:
        if is_suppressed(project, "subdags", module_of(site.call).path, site.call.lineno):
            raise Blocked.at(
                site.call,
                "another operator of the same factory is to be left as it is",
                "remove its suppression comment",
            )
        if factory is None:
            raise Blocked.at(site.call, "one child is given to several operators", "build one child for each")
    for task in migration.all_tasks:
        if task.is_a(OPERATOR):
            raise Blocked.at(
                task.call,
                "it holds another SubDAG, which has to become a group first",
                "settle that one, and run again",
            )
    for site in migration.sites:
        _check_inner_groups(migration, site)
    for function in _factories(migration):
        _check_factory(migration, function)


def _check_factory(migration: Migration, function: Function) -> None:
    for use in other_uses(migration.program, function, migration.sites):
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
    labels = {label for task in own for group in task.place.groups for label in site.program.ids.prefixes(group)}
    if labels and migration.version < (2, 7) and keyword(site.child.dag, "default_args"):
        migration.lose("before Airflow 2.7 the child's default_args do not reach the groups inside it", site.child.dag)
    for task in real(site.parent_dag.tasks) if labels - {HOLE, ""} else ():
        outermost = site.program.ids.prefixes(task.place.groups[0]) if task.place.groups else task.ids
        if outermost & labels - {HOLE, ""}:
            raise Blocked.at(task.call, "a group in the child has the id of a task of the parent", "rename one")


def _renames(migration: Migration) -> Iterator[Rename]:
    for site in migration.sites:
        ids = [text for task in real(migration.tasks(site)) for text in sorted(task.full_ids)]
        for parent_id in sorted(site.parent_ids):
            for group_id in sorted(site.group_ids):
                prefix = f"{group_id}." if migration.keeps_prefix else ""
                for task_id in ids:
                    yield Rename(
                        shown(f"{parent_id}.{group_id.rpartition('.')[2]}.{task_id}"),
                        shown(f"{parent_id}.{prefix}{task_id}"),
                        shown(parent_id),
                    )
