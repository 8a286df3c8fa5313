"""What the two sides see of each other once they share a DAG: its tasks, XComs, params and macros."""

import ast
import re
from collections.abc import Iterable, Iterator

from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import (
    argument,
    call_of,
    function_around,
    keyword,
    last_name,
    parent,
    string_value,
    symbol_of,
)
from dagfix_codemods.subdags.find.families import Site
from dagfix_codemods.subdags.find.reachable import Reach, is_callback
from dagfix_codemods.subdags.find.task_code import ChildCode, Home, tags_in, uses_in_jinja, work_of
from dagfix_codemods.subdags.find.values_by_caller import is_from_context
from dagfix_codemods.subdags.ids.strings import LIVE, overlap
from dagfix_codemods.subdags.migration import Migration
from dagfix_codemods.subdags.settings import default_args
from dagfix_codemods.subdags.settings.gate_and_join import Surroundings

_BY_ID = ("get_task_instance", "get_task")
_OF_ALL = ("get_task_instances", "task_ids", "task_dict")
_OF_EARLIER = ("upstream_task_ids", "upstream_list")
_OF_LATER = ("downstream_task_ids", "downstream_list")
_ALL_PARAMS = re.compile(r"\bparams\b(?!\s*[.\[])|\bparams\.(?:items|keys|values)\(")
_IN_JINJA = re.compile(r"""\.get_task(?:_instance)?\((?:task_id *= *)?\\?['"]([\w.-]+)""")
_LOOKED_UP = "a task of the parent looks at the operator, and now finds the group's tasks or nothing"


def report_lookups(migration: Migration, code: ChildCode, site: Site, around: Surroundings) -> None:
    """Of the operator, by the parent's tasks while they run."""
    for names, neighbours in ((_BY_ID + _OF_ALL, None), (_OF_EARLIER, around.after), (_OF_LATER, around.before)):
        for node in (node for name in names for node in site.reader.sites.attributes(name) if _may_see(site, node)):
            if (code.of_parents if neighbours is None else work_of(migration, neighbours)).holds(node):
                migration.lose(_LOOKED_UP, node)
    if migration.project.fact(_has_lookup_in_jinja):
        for home, tag in tags_in(migration, code.of_parents):
            if overlap((found[1] for found in _IN_JINJA.finditer(tag)), site.group_ids):
                migration.lose(_LOOKED_UP, home)
    for pull in code.other_pulls:
        if not pull.tasks and code.of_parents.holds(pull.home):
            migration.lose("a pull without task_ids in the parent now also sees the group's tasks", pull.home)


def _has_lookup_in_jinja(project: Project) -> bool:
    return any(_IN_JINJA.search(source.text) for source in project.sources.values())


def _may_see(site: Site, node: ast.Attribute) -> bool:
    if last_name(node.value) == "self" or not is_from_context(site.reader, node.value):
        return False
    function = function_around(node)
    symbol = function and symbol_of(function)
    uses = site.reader.names.references(symbol) if symbol else []
    if uses and all(is_callback(_given_as(use)) for use in uses):
        return False
    call = call_of(node) if node.attr in _BY_ID else None
    named = call and argument(call, 0, "task_id")
    return not named or overlap(site.reader.texts(named) - {LIVE}, site.group_ids)


def _given_as(value: ast.expr) -> str | None:
    """The keyword, or the key in a dict."""
    outer = parent(value)
    if isinstance(outer, ast.Dict) and value in outer.values:
        return string_value(outer.keys[outer.values.index(value)])
    return outer.arg if isinstance(outer, ast.keyword) else None


def report_leaks(migration: Migration, code: ChildCode) -> None:
    """The parent's macros and params now reach the child's tasks."""
    for site in migration.sites:
        for key in ("user_defined_macros", "user_defined_filters"):
            names = _keys(site, _given(site.parents, key)) - _keys(site, _given([site.child.dag], key))
            for home in uses_in_jinja(migration, code.work, names):
                migration.lose(f"a template uses a name that the parent's `{key}` now defines", home)
        theirs = [*_given(site.parents, "params"), *default_args.of_parent(site).values.get("params", ())]
        own = [*_given([site.child.dag], "params"), *default_args.of_child(site).values.get("params", ())]
        names = _keys(site, theirs) - _keys(site, own)
        for task in migration.tasks(site) if names else ():
            new = names - _keys(site, [node for node, _ in task.given("params")])
            for home in _reads_of_params(migration, work_of(migration, [task]), new) if new else ():
                migration.lose("a task now also sees the parent's params", home)


def _given(dags: Iterable[ast.expr], key: str) -> list[ast.expr]:
    return [value for dag in dags if isinstance(dag, ast.Call) and (value := keyword(dag, key))]


def _keys(site: Site, mappings: Iterable[ast.AST]) -> set[str]:
    return {key for mapping in mappings for key in site.reader.mappings.entries(mapping).values}


def _reads_of_params(migration: Migration, reach: Reach, names: set[str]) -> Iterator[Home]:
    """Of one of these, or of all at once."""
    for home, tag in tags_in(migration, reach):
        if _ALL_PARAMS.search(tag) or names & set(re.findall(r"\bparams\W+(?:get\W+)?(\w+)", tag)):
            yield home
    for node in reach.nodes:
        is_item = isinstance(node, ast.Subscript) and string_value(node.slice) == "params"
        sources = migration.reader.sources(node) if isinstance(node, ast.Name) and node.id == "params" else None
        if is_item or any(isinstance(source, ast.arg) for source in sources or ()):
            match outer := parent(node):
                case ast.Subscript(slice=key):
                    is_read = string_value(key) in names
                case ast.Attribute(attr="get") if (call := call_of(outer)) and call.args:
                    is_read = string_value(call.args[0]) in names
                case _:
                    is_read = not isinstance(outer, ast.Assign)
            if is_read:
                yield node
