"""Renames and removes the arguments that operators, hooks and DAGs no longer take.

## What it does

Goes by Airflow's own deprecation warnings: `concurrency` becomes `max_active_tasks`, `task_concurrency` becomes
`max_active_tis_per_dag`, a provider's `bigquery_conn_id` becomes `gcp_conn_id`, and `provide_context` and
`default_view` go. A switch that became a choice gets its word: `is_delete_operator_pod=False` becomes
`on_finish_action="keep_pod"`. An argument is followed to where it is written: through `**`, helpers, your own
subclasses and `default_args`.

From 1.10, it also removes an argument that the operator never had, which 1.10 ignored.

## Why

In a call, such an argument fails the file. In `default_args` it is ignored without a word, and the limit or the
connection that it set is lost.

## What it leaves

An argument with no plain successor, such as `sla` or `delegate_to`, is listed with what Airflow's warning said. So is
any other that the class does not take in the target version, and one that is also given under its new name.

## Safety

A renamed argument is one that Airflow itself copied to the new name. A removed one had no effect, or only on the old
web interface.
"""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from dagfix.analysis.airflow.api import task_decorator
from dagfix.analysis.airflow.dags import Dags
from dagfix.analysis.airflow.tasks import Tasks
from dagfix.analysis.flow.calls import parameters
from dagfix.analysis.flow.graph import FlowGraph
from dagfix.analysis.flow.mappings import Entries, Mappings
from dagfix.analysis.flow.values import UNKNOWN, constant
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import keyword, last_name
from dagfix.catalog import Catalog, ClassProfile
from dagfix.catalog.moves import Argument
from dagfix.rewrite.edit import Editor, build
from dagfix.rewrite.engine.change import Change, Skip
from dagfix.rewrite.engine.codemod import Blocked, skip_at
from dagfix_codemods.upgrade.dags import SCHEDULES, dags_in
from dagfix_codemods.upgrade.fixes import Fix, changes, is_from_before, left, modules_with, moves_of, target_name
from dagfix_codemods.upgrade.keywords import key_of, keys_for, remove_key

_GONE = "an argument is gone"
_DECORATED = ("PythonOperator", "BaseOperator")


@dataclass(frozen=True)
class Taker:
    """A call whose keywords reach a class of Airflow's."""

    call: ast.expr
    lineage: tuple[str, ...]
    given: Entries
    profile: ClassProfile | None = None
    """None where the catalog does not have the parameters: for a DAG, and for a decorator."""
    own: frozenset[str] = frozenset()
    """Keywords that the project's own constructors take for themselves."""


def find(project: Project) -> Iterator[Change | Skip]:
    found: dict[tuple[ast.AST, str], Fix | Skip | None] = {}
    modules = modules_with(project, "(")
    for taker in (taker for module in modules for taker in _takers(project, module)):
        for name, values in taker.given.values.items():
            for value in values if name not in taker.own else ():
                found[value, name] = found.get((value, name)) or _outcome(project, taker, name, value)
    return changes(project, [*filter(None, found.values()), *_in_default_args(project, modules, found)])


def _takers(project: Project, module: Module) -> Iterator[Taker]:
    keywords, sites = project.fact(Mappings).keywords, project.fact(FlowGraph).sites
    for dag in dags_in(project, module):
        yield Taker(dag, ("DAG",), keywords(dag), own=frozenset(SCHEDULES))
    for function in module.functions:
        if decorator := task_decorator(project.names, function):
            yield Taker(decorator, _DECORATED, keywords(decorator))
    for call in (call for call in module.nodes(ast.Call) if call.keywords):
        callee = call.func.value if isinstance(call.func, ast.Attribute) and call.func.attr == "partial" else call.func
        if (profile := project.classes.profile(callee)) and (profile.is_operator or profile.is_hook):
            yield Taker(
                call, profile.lineage, keywords(call), profile, _own(project, project.classes.definition(callee))
            )
        elif last_name(callee) == "override" and (task := project.fact(Tasks).at(call)) and task.function:
            yield Taker(call, _DECORATED, keywords(call))
    for definition in module.nodes(ast.ClassDef):
        bases = [
            base
            for base in definition.bases
            if (one := project.classes.profile(base)) and (one.is_operator or one.is_hook)
        ]
        profile = project.classes.profile(bases[0]) if len(bases) == 1 else None
        for call in (call for calls in sites.base_calls(definition)[:1] for call in calls) if profile else ():
            if profile and call in ast.walk(definition) and not _is_mixed(project, definition):
                written = Entries({one.arg: (one.value,) for one in call.keywords if one.arg})
                yield Taker(
                    call, profile.lineage, written, profile, _own(project, project.classes.definition(bases[0]))
                )


def _is_mixed(project: Project, definition: ast.ClassDef) -> bool:
    """With several bases, here or in a subclass, `super()` may be another class of the project."""
    return any(len(one.bases) > 1 for one in project.fact(FlowGraph).sites.with_heirs(definition))


def _own(project: Project, definition: ast.ClassDef | None) -> frozenset[str]:
    sites = project.fact(FlowGraph).sites
    constructors = (
        [found for owner in sites.lineage(definition) for found in sites.constructor(owner)] if definition else []
    )
    named = {parameter.arg for constructor in constructors for parameter in parameters(constructor)}
    looked_up = {node.value for one in constructors for node in ast.walk(one) if isinstance(node, ast.Constant)}
    return frozenset(name for name in (*named, *looked_up) if isinstance(name, str))


def _fate(project: Project, taker: Taker, name: str) -> Argument | None:
    """None for a keyword that stays as it is."""
    known, profile = moves_of(project).of_argument(taker.lineage, name), taker.profile
    if profile is None or (known and (known.has_no_effect or known.lost_its_meaning)):
        is_taken_again = profile and known and name in profile.required
        return None if is_taken_again else known
    if known and known.renamed_to in profile.parameters and name not in profile.required:
        return known if name not in profile.parameters or not _takes_itself(project, taker, name) else None
    if name in profile.parameters or not (known or profile.takes_only_its_parameters):
        return None
    return (
        Argument(has_no_effect=True)
        if _was_ignored(project, taker, name)
        else Argument(hint=known.hint if known else "")
    )


def _takes_itself(project: Project, taker: Taker, name: str) -> bool:
    """A subclass has a parameter of its own under a name that its base has given up."""
    assert taker.profile
    for facts in taker.profile.variants[0].order:
        if moves_of(project).of_argument([facts.name], name):
            return False
        if facts.constructor and name in facts.constructor.defaults:
            return True
    return False


def _was_ignored(project: Project, taker: Taker, name: str) -> bool:
    """Airflow 1.10 only warned of a keyword that an operator did not know."""
    if not is_from_before(project, (2, 0)) or not isinstance(taker.call, ast.Call):
        return False
    dotted = project.names.qualified(taker.call.func) or ""
    old = project.fact(_catalog_of_1_10).find(dotted) if ".providers." not in dotted and ".sdk." not in dotted else None
    return old is not None and old.is_operator and old.takes_only_its_parameters and name not in old.parameters


def _catalog_of_1_10(_: Project) -> Catalog:
    return Catalog((1, 10))


def _outcome(project: Project, taker: Taker, name: str, value: ast.expr) -> Fix | Skip | None:
    fate = _fate(project, taker, name)
    if fate is None:
        return None
    key, title = key_of(value, name), f"{taker.lineage[0]} no longer takes {name}"
    is_unset = isinstance(value, ast.Constant) and value.value is None
    is_repeated = any(ast.dump(value) == ast.dump(other) for other in _under_new_name(project, taker, name, fate))
    if fate.has_no_effect or is_repeated or (is_unset and (fate.choices or not fate.renamed_to)):
        if key and not _acts(project, value):
            return Fix(key, f"Remove {name}", partial(_remove, key))
        return left(value, title, _GONE, "Remove it.")
    if not fate.renamed_to:
        return left(key or value, title, _GONE, fate.hint or f"See the class in {target_name(project)}.")
    if _under_new_name(project, taker, name, fate):
        return left(key or value, title, _GONE, f"Keep one of the two values, as {fate.renamed_to}.")
    return _renaming(project, value, name, fate)


def _under_new_name(project: Project, taker: Taker, name: str, fate: Argument) -> list[ast.expr]:
    """What the call itself gives under the new name, or under an earlier old name that leads to it."""
    if not fate.renamed_to or not isinstance(taker.call, ast.Call) or not keyword(taker.call, name):
        return []
    rivals = {fate.renamed_to}
    for other in (one.arg for one in taker.call.keywords if one.arg and one.arg < name):
        rivals |= {other} if moves_of(project).of_argument(taker.lineage, other) == fate else set()
    return [one.value for one in taker.call.keywords if one.arg in rivals]


def _acts(project: Project, value: ast.expr) -> bool:
    """Removing it would also remove a call of the project's own code."""
    calls = (node for node in ast.walk(value) if isinstance(node, ast.Call))
    return any(project.fact(FlowGraph).sites.targets(call) or last_name(call.func) == "pop" for call in calls)


def _remove(key: ast.AST, editor: Editor) -> None:
    remove_key(editor, key)


def _renaming(project: Project, value: ast.expr, name: str, fate: Argument) -> Fix | Skip:
    title = f"Rename {name} to {fate.renamed_to}"
    try:
        keys = keys_for(project, value, name)
    except Blocked as blocked:
        return skip_at(value, title, title, blocked.obstacle)
    if fate.choices and len(keys) > 1:
        return left(value, title, _GONE, f"Give {' or '.join(map(repr, fate.choices))}, also where it is read.")
    return Fix(keys[0], title, partial(_rename, keys, value, fate))


def _rename(keys: list[ast.AST], value: ast.expr, fate: Argument, editor: Editor) -> None:
    for key in keys:
        editor.rename(key, fate.renamed_to)
    if fate.choices:
        on, off = map(build.literal, fate.choices)
        if isinstance(value, ast.Constant):
            editor.replace(value, on if value.value else off)
        else:
            editor.replace(value, build.template("{on} if {it} else {off}", on=on, it=editor.keep(value), off=off))


def _in_default_args(
    project: Project, modules: list[Module], done: Mapping[tuple[ast.AST, str], object]
) -> Iterator[Fix | Skip]:
    """What every operator took is renamed in the dict. What one class took is written into its calls."""
    dags, moves = project.fact(Dags), moves_of(project)
    tasks = [task for module in modules for task in project.fact(Tasks).in_module(module)]
    taken = frozenset().union(
        *(
            _own(project, one)
            for module in project.modules.values()
            for one in module.nodes(ast.ClassDef)
            if (profile := project.classes.own_profile(one)) and profile.is_operator
        )
    )
    every_dict = [dags.own_default_args(dag) for module in modules for dag in dags_in(project, module)]
    every_dict += [dags.default_args(task.call, task.arguments) for task in tasks]
    entries = {(value, name): None for found in every_dict for name, values in found.values.items() for value in values}
    for value, name in entries:
        fate = moves.of_argument(["BaseOperator"], name)
        if fate and name not in taken and not done.get((value, name)) and name not in SCHEDULES:
            is_advice = not (fate.renamed_to or fate.has_no_effect or fate.lost_its_meaning)
            taker = Taker(value, ("BaseOperator",), Entries())
            yield from (
                []
                if is_advice or _is_read_back(project, value, name, fate)
                else filter(None, [_outcome(project, taker, name, value)])
            )
    for task in tasks:
        own = _own(project, task.definition) if isinstance(task.definition, ast.ClassDef) else frozenset()
        for name, values in task.settings.values.items() if task.profile else ():
            if name not in task.arguments.values and name not in own and not moves.of_argument(["BaseOperator"], name):
                assert task.profile
                fate = _fate(project, Taker(task.home, task.profile.lineage, task.settings, task.profile), name)
                if fate and fate.renamed_to and not _has(task.settings, task.arguments, fate.renamed_to, values):
                    yield _written_out(project, task.home, task.settings, name, fate)


def _is_read_back(project: Project, value: ast.expr, name: str, fate: Argument) -> bool:
    """An idle entry that the project's code looks up stays, which does no harm."""
    try:
        return fate.has_no_effect and len(keys_for(project, value, name)) > 1
    except Blocked:
        return fate.has_no_effect


def _has(settings: Entries, arguments: Entries, name: str, values: tuple[ast.expr, ...]) -> bool:
    return name in arguments.values or list(map(ast.dump, settings.values.get(name, ()))) == list(map(ast.dump, values))


def _written_out(project: Project, call: ast.expr, settings: Entries, old: str, fate: Argument) -> Fix | Skip:
    only, new = settings.only(old), fate.renamed_to
    value = constant(project.names, only) if only else UNKNOWN
    if value is UNKNOWN or any(not one.arg for one in getattr(call, "keywords", ())):
        return left(call, f"It takes {old} from default_args", _GONE, f"Give it as {new}.")
    value = fate.choices[not value] if fate.choices else value
    return Fix(call, f"Give {new} what default_args has as {old}", partial(_add, call, new, value))


def _add(call: ast.expr, name: str, value: object, editor: Editor) -> None:
    editor.add_keyword(call, name, build.literal(value))
