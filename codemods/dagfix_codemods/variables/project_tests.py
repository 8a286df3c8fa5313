"""A project's tests see a field before it is rendered, so one that looks at it would get the template."""

import ast
from collections import defaultdict

from dagfix.analysis.flow.holders import Holder
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import IDENTIFIER, Module
from dagfix.analysis.python.tree import function_around, keyword, module_of, parent, string_value, text_of
from dagfix_codemods.variables.fields import Field


def look_by_a_test(project: Project, found: Field) -> ast.Attribute | None:
    """`task.field` in a test that names the task, in a file that names the task's DAG file."""
    looks = project.fact(_attributes_in_tests).get(found.name)
    if not looks:
        return None
    stems = {
        path.stem for path in (module_of(found.call).path, *project.phases.paths(project.phases.parsing(found.call)))
    }
    task_id = string_value(keyword(found.call, "task_id"))
    for look in looks:
        names_file = not stems.isdisjoint(module_of(look).fact(_words))
        if names_file and _may_hold(look, found) and (task_id is None or task_id in _text_around(look)):
            return look
    return None


def _may_hold(look: ast.Attribute, found: Field) -> bool:
    outer = parent(look)
    key = string_value(outer.slice) if isinstance(outer, ast.Subscript) else None
    return key is None or not found.path or Holder(look, found.path).may_be_under(key)


def _text_around(look: ast.Attribute) -> str:
    """Its test, if that looks a task up by its id; otherwise a fixture may have, so the whole file."""
    function = function_around(look)
    return text_of(function) if function and "get_task(" in text_of(function) else module_of(look).text


def _attributes_in_tests(project: Project) -> dict[str, list[ast.Attribute]]:
    found = defaultdict(list)
    for module in project.modules.values():
        for attribute in module.nodes(ast.Attribute) if project.layout.is_test(module.path) else ():
            found[attribute.attr].append(attribute)
    return found


def _words(module: Module) -> frozenset[str]:
    return frozenset(IDENTIFIER.findall(module.text))
