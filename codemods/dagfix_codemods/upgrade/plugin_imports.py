"""Imports a plugin's operators, sensors and hooks from their own modules.

## What it does

On Airflow 1.10 a plugin put its classes into `airflow.operators`, `airflow.sensors` and `airflow.hooks`. Each such
import becomes one from the module in `plugins/` that defines the class.

## Why

Airflow 2 no longer does that, so the file fails to load.

## What it leaves

A plugin that is not in the project, and a class that two plugins offer under one name. `moved` lists what does not
exist in a module that is gone; the proof finds the rest.

## Safety

It is the same class: Airflow has the plugins folder on `sys.path`.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from dagfix.analysis.airflow.api import airflow_name
from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.flow.values import assigned_value, constant
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import inner_scope, module_of, parent, symbol_of
from dagfix.rewrite.edit import Editor
from dagfix.rewrite.engine.change import Change, Skip
from dagfix_codemods.upgrade.fixes import Fix, changes, modules_with

_KINDS = ("operators", "sensors", "hooks")
_TITLE = "Import a plugin's classes from their own module"


def find(project: Project) -> Iterator[Change | Skip]:
    return changes(project, _fixes(project))


def _fixes(project: Project) -> Iterator[Fix]:
    offered = _offered(project)
    for module in modules_with(project, "airflow") if offered else ():
        for alias in module.nodes(ast.alias):
            statement, symbol = parent(alias), symbol_of(alias)
            prefix = f"{statement.module}." if isinstance(statement, ast.ImportFrom) else ""
            if len(homes := offered.get(prefix + alias.name, set())) == 1:
                (home,) = homes
                yield Fix(
                    alias,
                    _TITLE,
                    partial(Editor.repoint_import, alias=alias, module=home, name=alias.name, as_name=alias.asname),
                )
            for use in symbol.uses if symbol else ():
                node = parent(use)
                while isinstance(node, ast.Attribute) and project.names.qualified(node) not in offered:
                    node = parent(node)
                if isinstance(node, ast.Attribute) and len(homes := offered[project.names.qualified(node) or ""]) == 1:
                    yield Fix(node, _TITLE, partial(_replace, node, min(homes)))


def _replace(node: ast.Attribute, home: str, editor: Editor) -> None:
    editor.replace(node, editor.need(node, home, node.attr))


def _offered(project: Project) -> dict[str, set[str]]:
    """For each path that a plugin made up, the modules that define the class."""
    found: defaultdict[str, set[str]] = defaultdict(set)
    for module in project.modules.values():
        for plugin in module.nodes(ast.ClassDef) if "AirflowPlugin" in module.text else ():
            if any(airflow_name(project.names, base) == "AirflowPlugin" for base in plugin.bases):
                settings = inner_scope(plugin).symbols
                name = constant(project.names, assigned_value(settings.get("name")))
                for kind in _KINDS:
                    for definition in _classes(project, assigned_value(settings.get(kind))):
                        for path in (f"airflow.{kind}", f"airflow.{kind}.{name}"):
                            found[f"{path}.{definition.name}"].update(_module_name(project, definition))
    return dict(found)


def _classes(project: Project, listed: ast.expr | None) -> Iterator[ast.ClassDef]:
    for value in project.fact(Mappings).values(listed) if listed else ():
        items = value.elts if isinstance(value, ast.List | ast.Tuple) else []
        yield from filter(None, map(project.classes.definition, items))


def _module_name(project: Project, definition: ast.ClassDef) -> list[str]:
    path = module_of(definition).path
    roots = [root for root in project.layout.import_roots if path.is_relative_to(root)]
    roots += [folder for folder in path.parents if folder.name == "plugins"]
    names = (".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__") for root in roots)
    return sorted((name for name in names if all(map(str.isidentifier, name.split(".")))), key=len)[:1]
