"""What becomes of each argument of the child's `DAG(...)`."""

import ast

from dagfix.analysis.python.tree import is_inside, keyword, module_of, scope_of, statement_of, string_value, symbol_of
from dagfix.rewrite.engine.change import Import
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.subdags.find.child_code import uses_in_jinja
from dagfix_codemods.subdags.find.families import Site
from dagfix_codemods.subdags.migration import Migration
from dagfix_codemods.subdags.settings import default_args
from dagfix_codemods.subdags.settings.dates import has_same_zone

SCHEDULES = ("schedule", "schedule_interval", "timetable")

_CARRIED_OVER = frozenset({"dag_id", "default_args", "params", "description", "concurrency", "max_active_tasks"})
# The operator starts the child's run itself, and the child is not listed among the DAGs.
_WITHOUT_EFFECT = frozenset(
    {*SCHEDULES, "start_date", "catchup", "max_active_runs", "is_paused_upon_creation", "auto_register", "tags"}
    | {"default_view", "orientation", "owner_links", "dag_display_name"}
)
_MOVABLE = ("user_defined_macros", "user_defined_filters", "template_searchpath")
_OF_TEMPLATES = ("render_template_as_native_obj", "template_undefined", "jinja_environment_kwargs")
_OF_THE_FILE = ("folder", "fileloc", "task", "log", "get_template_env", *_MOVABLE)
_OF_THE_SCHEDULE = (*SCHEDULES, "following_schedule", "previous_schedule", "next_dagrun_info", "normalize_schedule")
_PLAIN = ("start_date", "end_date", "catchup", "description", "tags", "params", "max_active_runs", "dagrun_timeout")


def settle_dag_arguments(migration: Migration) -> None:
    dag, program = migration.child.dag, migration.program
    given = program.mappings.keywords(dag)
    if len(dag.args) > 1 or not migration.child.id:
        raise Blocked.at(dag, "the child's arguments are not written by name in its DAG(...)", "give them by keyword")
    if given.unreadable:
        migration.lose("the child's ** arguments cannot be read, and are dropped", given.unreadable)
    for key, values in given.values.items():
        if key in _CARRIED_OVER | _WITHOUT_EFFECT or all(program.is_unset(value) for value in values):
            continue
        if key == "doc_md":
            migration.note("The child's doc_md is dropped: a group has no page of its own.")
        elif not _parents_provide(migration, key):
            migration.lose(f"the child's `{key}` is lost", values[0])
    for site in migration.sites:
        for key in (key for key in _OF_TEMPLATES if key not in given.values):
            for theirs, _ in site.parent_argument(key):
                if not program.is_unset(theirs):
                    migration.lose(f"the parent's `{key}` now applies to the tasks", theirs)


def _parents_provide(migration: Migration, key: str) -> bool:
    if key not in (*_MOVABLE, *_OF_TEMPLATES, "end_date", "access_control"):
        return False
    is_there = all(is_as_parents(site, key) for site in migration.sites)
    return is_there or (key in _MOVABLE and _lend_to_parents(migration, key))


def is_as_parents(site: Site, *keys: str) -> bool:
    """Whether the child and its parent are given the same for an argument, under any of its names."""
    own, theirs = ([value for value, _ in found(*keys)] for found in (site.child_argument, site.parent_argument))
    if own and all(isinstance(value, ast.Attribute) and value.attr in keys for value in own):
        return True
    is_always_given = all(not site.program.mappings.keywords(dag).certain.isdisjoint(keys) for dag in site.parents)
    written = set(map(ast.dump, theirs))
    return written == set(map(ast.dump, own)) and (not own or (is_always_given and len(written) == 1))


def has_same(site: Site, member: str, key: str = "") -> bool:
    """Whether `dag.member`, or `dag.member[key]`, is the same of the child and of its parent."""
    if member == "default_args":
        sides = default_args.of_child(site), default_args.of_parent(site)
        own, theirs = ({ast.dump(value) for value in side.values.get(key, ())} for side in sides)
        is_equal = bool(own) and own == theirs and all(key in side.certain for side in sides)
        return is_equal or default_args.is_shared(site)
    if member in _OF_THE_SCHEDULE:
        return is_as_parents(site, *SCHEDULES) and has_same_zone(site)
    if member == "timezone":
        return has_same_zone(site)
    return member in _OF_THE_FILE or (member in _PLAIN and is_as_parents(site, member))


def _lend_to_parents(migration: Migration, key: str) -> bool:
    """Moves macros, filters or a search path to each parent, if it is the only SubDAG there that can clash."""
    own, editor = keyword(migration.child.dag, key), migration.editor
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
        if uses_in_jinja(migration, site.parent_dag.work, set(site.program.mappings.entries(value).values)):
            return False
    for outer, (value, imports) in moves.items():
        editor.needs += imports
        editor.hold(outer)
        if isinstance(theirs := keyword(outer, key), ast.Dict) and isinstance(value, ast.Dict):
            for name, item in zip(value.keys, value.values, strict=True):
                editor.add_entry(theirs, string_value(name) or "", editor.keep(item))
        else:
            editor.add_keyword(outer, key, editor.keep(value))
    migration.note(f"The child's {key} moves to the parent DAG.")
    return True


def _as_written(site: Site, value: ast.expr) -> ast.expr:
    """The caller's argument for a parameter; the value of a local variable."""
    symbol = symbol_of(value)
    if symbol is None or symbol.scope.outer is None or len(symbol.bindings) > 1 or len(symbol.uses) > 1:
        return value
    binding = symbol.bindings[0]
    passed = site.program.passed(binding, site.child_frame) if isinstance(binding, ast.arg) else None
    sources = [passed[0]] if passed else site.program.sources(binding) or []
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
    files = [local.file for local in site.program.names.located(statement.names[0])]
    return statement if files == [module_of(site.child.dag).path] else None


def _are_disjoint(one: ast.expr, other: ast.expr) -> bool:
    if not isinstance(one, ast.Dict) or not isinstance(other, ast.Dict) or not (one.keys and other.keys):
        return False
    keys = [string_value(key) for key in (*one.keys, *other.keys)]
    return None not in keys and len(set(keys)) == len(keys)
