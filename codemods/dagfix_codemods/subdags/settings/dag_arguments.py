"""What becomes of each argument of the child's `DAG(...)`."""

import ast

from dagfix.analysis.python.tree import is_inside, keyword, module_of, scope_of, statement_of, string_value, symbol_of
from dagfix.rewrite.engine.change import Import
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.subdags.find.families import Site
from dagfix_codemods.subdags.find.task_code import ChildCode, uses_in_jinja
from dagfix_codemods.subdags.migration import Migration
from dagfix_codemods.subdags.write.task_defaults import add_keyword

SCHEDULES = ("schedule", "schedule_interval", "timetable")

_CARRIED_OVER = frozenset({"dag_id", "default_args", "params", "description"})
# The operator starts the child's run itself, and the child is not listed among the DAGs.
_WITHOUT_EFFECT = frozenset(
    {*SCHEDULES, "start_date", "catchup", "max_active_runs", "is_paused_upon_creation", "auto_register", "tags"}
    | {"default_view", "orientation", "owner_links", "dag_display_name"}
)
_MOVABLE = ("user_defined_macros", "user_defined_filters", "template_searchpath")
_OF_TEMPLATES = ("render_template_as_native_obj", "template_undefined", "jinja_environment_kwargs")
_CAPS = ("concurrency", "max_active_tasks")


def settle_dag_arguments(migration: Migration, code: ChildCode) -> None:
    dag = migration.child.dag
    given = migration.reader.mappings.keywords(dag)
    if (
        len(dag.args) > 1
        or not migration.child.id
        or any(not keyword(dag, key) for key in _CARRIED_OVER & {*given.values} - {"dag_id"})
    ):
        raise Blocked.at(dag, "the child's arguments are not written by keyword in its DAG(...)")
    if given.unreadable:
        migration.lose("the child's ** arguments cannot be read, and are dropped", given.unreadable)
    for key, values in given.values.items():
        if key in _CARRIED_OVER | _WITHOUT_EFFECT or all(migration.reader.is_unset(value) for value in values):
            continue
        if key in _CAPS:
            migration.lose(f"the child's `{key}` no longer caps its tasks; a pool can")
        elif key == "doc_md":
            migration.note("The child's doc_md is dropped: a group has no page of its own.")
        elif not _parents_provide(migration, code, key):
            migration.lose(f"the child's `{key}` is lost")
    for site in migration.sites:
        for outer in site.parents:
            for key in _OF_TEMPLATES:
                theirs = _of(outer, key)
                if theirs and key not in given.values and not migration.reader.is_unset(theirs):
                    migration.lose(f"the parent's `{key}` now applies to the tasks", theirs)


def _parents_provide(migration: Migration, code: ChildCode, key: str) -> bool:
    if key not in (*_MOVABLE, *_OF_TEMPLATES, "end_date", "access_control"):
        return False
    is_there = all(is_as_parents(site, key) for site in migration.sites)
    return is_there or (key in _MOVABLE and _lend_to_parents(migration, code, key))


def _of(dag: ast.expr, *keys: str) -> ast.expr | None:
    return next(filter(None, (keyword(dag, key) for key in keys)), None) if isinstance(dag, ast.Call) else None


def is_as_parents(site: Site, *keys: str) -> bool:
    """Whether the child and its parent are given the same for an argument, under any of its names."""
    own, theirs = _of(site.child.dag, *keys), [_of(dag, *keys) for dag in site.parents]
    if own is None:
        return not any(theirs)
    values = [value for value, _ in site.reader.values(own, site.child_frame)]
    if all(isinstance(value, ast.Attribute) and value.attr in keys for value in values):
        return True
    written = {ast.dump(value) for one in theirs if one for value, _ in site.reader.values(one)}
    return None not in theirs and len(written) == 1 and written == set(map(ast.dump, values))


def _lend_to_parents(migration: Migration, code: ChildCode, key: str) -> bool:
    """Moves macros, filters or a search path to each parent, if it is the only SubDAG there that can clash."""
    own = keyword(migration.child.dag, key)
    moves: dict[ast.Call, tuple[ast.expr, list[Import]]] = {}
    for site in migration.sites:
        outer = site.parents[0] if len(site.parents) == 1 else None
        if own is None or not isinstance(outer, ast.Call) or not (outer.keywords or outer.args):
            return False
        value = _as_written(site, own)
        imports = _imports_for(site, value, outer)
        if imports is None or ast.dump(moves.setdefault(outer, (value, imports))[0]) != ast.dump(value):
            return False
        if (theirs := keyword(outer, key)) and not _are_disjoint(theirs, value):
            return False
        if uses_in_jinja(migration, code.of_parents, set(site.reader.mappings.entries(value).values)):
            return False
    for outer, (value, imports) in moves.items():
        text = migration.draft.keep(value)
        migration.draft.needs += imports
        migration.draft.hold(outer)
        if isinstance(theirs := keyword(outer, key), ast.Dict):
            migration.draft.append(theirs.values[-1], ", " + text[1:-1].strip().rstrip(","))
        else:
            add_keyword(migration, outer, f"{key}={text}")
    migration.note(f"The child's {key} moves to the parent DAG.")
    return True


def _as_written(site: Site, value: ast.expr) -> ast.expr:
    """The caller's argument for a parameter; the value of a local variable."""
    symbol = symbol_of(value)
    if symbol is None or symbol.scope.outer is None or len(symbol.bindings) > 1 or len(symbol.uses) > 1:
        return value
    binding = symbol.bindings[0]
    passed = site.reader.passed(binding, site.child_frame) if isinstance(binding, ast.arg) else None
    sources = [passed[0]] if passed else site.reader.sources(binding) or []
    return sources[0] if len(sources) == 1 and isinstance(sources[0], ast.expr) else value


def _imports_for(site: Site, value: ast.expr, outer: ast.Call) -> list[Import] | None:
    """What the value needs in order to stand in the parent's `DAG(...)`; None if it cannot stand there."""
    imports, target = [], module_of(outer)
    for name in (node for node in ast.walk(value) if isinstance(node, ast.Name)):
        symbol = symbol_of(name)
        if symbol is None or is_inside(symbol.scope.node, value):
            continue
        if symbol.scope.outer or len(symbol.bindings) > 1:
            return None
        if symbol.module is target:
            if scope_of(outer) is target.scope and statement_of(symbol.bindings[0]).lineno >= outer.lineno:
                return None
        elif (source := _import_of_factory(site)) and name.id not in target.names and module_of(source) is target:
            imports.append(Import(target.path, "." * source.level + (source.module or ""), name.id))
        else:
            return None
    return imports


def _import_of_factory(site: Site) -> ast.ImportFrom | None:
    symbol = site.factory_call and symbol_of(site.factory_call.func)
    statement = statement_of(symbol.bindings[0]) if symbol else None
    if not symbol or not isinstance(statement, ast.ImportFrom):
        return None
    files = [local.file for local in site.reader.names.located(statement.names[0])]
    return statement if files == [module_of(site.child.dag).path] else None


def _are_disjoint(one: ast.expr, other: ast.expr) -> bool:
    if not isinstance(one, ast.Dict) or not isinstance(other, ast.Dict) or not (one.keys and other.keys):
        return False
    keys = [string_value(key) for key in (*one.keys, *other.keys)]
    return None not in keys and len(set(keys)) == len(keys)
