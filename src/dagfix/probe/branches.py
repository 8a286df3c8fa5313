"""Evaluates a template in parts, since one run takes only one way through it, and may not get to its end."""

from __future__ import annotations

import contextlib
import re
from typing import Any, Sequence

from . import lookups
from .airflow_api import find

_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
# Whatever can hide a part of the template: by a choice, by reducing it to true or false, or by keeping it for later.
_HIDING = {"If", "CondExpr", "And", "Or", "Not", "Compare", "Test", "For", "Assign", "AssignBlock", "Macro", "With"}
_NAMES_A_FILE = {"Include", "Import", "FromImport", "Extends"}


class Parts:
    """For the templates of one Jinja environment."""

    def __init__(self, environment: Any) -> None:
        self._environment = environment
        self._nodes = find("jinja2.nodes")
        self._parsed: dict[str, tuple[Any, list[Any]]] = {}
        self._compiled: dict[tuple[int, ...], tuple[set[str], Any]] = {}

    def partly_rendered(self, source: str, context: dict[str, Any]) -> str:
        """All that can be rendered is, and the rest is spelt out."""
        tree = self._parse(source)[0]
        return source if tree is None else self._text(tree.body, context)

    def choices(self, source: str, context: dict[str, Any]) -> list[tuple[str, list[str]]]:
        """Each choice with the values of all its parts, taken or not, and the Variables and Connections in them."""
        found = []
        for node in self._parse(source)[1]:
            start = len(lookups.asked)
            if isinstance(node, self._nodes.Call):
                text = " ".join(self._part(part, context) for part in (node, *node.args, *node.kwargs))
            else:
                text = self._spelt_out(node, context)
            found.append((text, sorted({key for _, key, _ in lookups.asked[start:]})))
        return found

    def _parse(self, source: str) -> tuple[Any, list[Any]]:
        if source not in self._parsed:
            choices: list[Any] = []
            self._parsed[source] = None, choices
            with contextlib.suppress(Exception):
                tree = self._environment.parse(source)
                self._parsed[source] = tree, choices
                nodes = list(tree.find_all(self._nodes.Node))
                choices += filter(_hides_something, nodes)
                for node in nodes:
                    if type(node).__name__ in _NAMES_A_FILE and isinstance(node.template, self._nodes.Const):
                        choices += self._parse(self.file(node.template.value))[1]
        return self._parsed[source]

    def file(self, name: str) -> str:
        """Its text; empty if there is none."""
        with contextlib.suppress(Exception):
            return str(self._environment.loader.get_source(self._environment, name)[0])
        return ""

    def _text(self, nodes: Sequence[Any], context: dict[str, Any]) -> str:
        with contextlib.suppress(Exception):
            names, template = self._compile(nodes)
            if names <= context.keys():
                return _ADDRESS.sub("", str(template.render(context)))
        if len(nodes) == 1:
            return self._spelt_out(nodes[0], context)
        return "".join(self._text([node], context) for node in nodes)

    def _compile(self, nodes: Sequence[Any]) -> tuple[set[str], Any]:
        """With the names that it needs from a run."""
        key, kinds = tuple(map(id, nodes)), self._nodes
        if key not in self._compiled:
            if not all(isinstance(node, (kinds.Expr, kinds.Stmt)) for node in nodes):
                raise TypeError("an operand or a keyword has no value of its own")
            tree = kinds.Template([kinds.Output([node]) if isinstance(node, kinds.Expr) else node for node in nodes])
            tree.set_lineno(1).set_environment(self._environment)
            names = find("jinja2.meta").find_undeclared_variables(tree) - self._environment.globals.keys()
            self._compiled[key] = names, self._environment.from_string(tree)
        return self._compiled[key]

    def _spelt_out(self, node: Any, context: dict[str, Any]) -> str:
        kinds = self._nodes
        if isinstance(node, kinds.Output):
            return "".join(self._text([part], context) for part in node.nodes)
        if isinstance(node, kinds.Name):
            return f"<{node.name}>"
        parts = []
        for name, value in node.iter_fields():
            items = value if isinstance(value, list) else [value]
            if value in (None, []) or name == "ctx":
                continue
            if all(isinstance(item, kinds.Stmt) for item in items) and name != "elif_":
                parts.append(self._text(items, context))
            else:
                parts += [self._part(item, context) for item in items]
        return f"{type(node).__name__.lower()}({', '.join(parts)})"

    def _part(self, item: Any, context: dict[str, Any]) -> str:
        if not isinstance(item, self._nodes.Node):
            return str(item)
        is_value = isinstance(item, self._nodes.Expr) and getattr(item, "ctx", "load") == "load"
        return self._text([item], context) if is_value else self._spelt_out(item, context)


def _hides_something(node: Any) -> bool:
    kind = type(node).__name__
    if kind == "Call":
        return getattr(node.node, "attr", "") == "get" and len(node.args) + len(node.kwargs) > 1
    return kind in _HIDING or (kind == "Filter" and node.name in ("default", "d"))
