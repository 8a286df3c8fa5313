"""The Jinja expression that gives the same value as a read."""

import ast
import json
import keyword
from dataclasses import dataclass, replace
from typing import Any

from dagfix.analysis.airflow.ids import Ids
from dagfix.analysis.airflow.lookups import Read
from dagfix.analysis.flow.strings import may_equal, pieces
from dagfix.analysis.flow.values import UNKNOWN, constant
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import call_of, has_unpacking, last_name, parent, string_value
from dagfix.project.exports import has_jinja
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.variables.obstacles import READ_IN_THE_TASK

QUOTE = "\1"
"""Stands for Jinja's quote until the Python string around it is known."""

Part = str | ast.expr
"""Jinja text, or a Python name to format into it."""

_ACCESSOR_ATTRIBUTES = ("get", "var")
_TEXT_METHODS = ("lower", "upper", "title", "capitalize", "strip", "lstrip", "rstrip", "replace")
_CONNECTION_PARTS = {
    **dict.fromkeys(("host", "login", "password", "schema", "conn_type", "extra"), "part"),
    "port": "typed",
    "conn_id": "text",
}


@dataclass(frozen=True)
class Spelling:
    node: ast.expr
    """The Python expression that it stands for."""
    parts: tuple[Part, ...]
    kind: str
    """What it gives: "text"; "json" or "connection", to be taken apart; a "part" of those; or "typed", no string."""
    value: Any = UNKNOWN
    """The real value, if the values are at hand."""
    other_texts: tuple[str, ...] = ()
    """What else it may give: its default, and the values at hand that a computed key may name."""

    @property
    def known_texts(self) -> tuple[str, ...]:
        return self.other_texts if self.value is UNKNOWN else (str(self.value), *self.other_texts)

    @property
    def is_typed(self) -> bool:
        return self.kind != "text" and not isinstance(self.value, str)

    @property
    def may_be_text(self) -> bool:
        return self.kind == "part" and self.value is UNKNOWN

    def at(self, node: ast.expr) -> "Spelling":
        return replace(self, node=node)


def spell(project: Project, read: Read) -> Spelling:
    if has_unpacking(read.call) or read.key_node is None:
        raise Blocked.at(read.call, "its arguments are unpacked", "write the key and the default out")
    key = _key_parts(project, read.key_node)
    if read.kind == "Connection":
        if not project.at_least((2, 2)):
            raise Blocked.at(
                read.call,
                "conn in templates needs Airflow 2.2",
                READ_IN_THE_TASK if project.target else "give --target-version",
            )
        return Spelling(read.call, ("conn", *_lookup(key, None)), "connection")
    as_json = constant(project.names, read.as_json) if read.as_json else False
    if as_json is UNKNOWN:
        raise Blocked.at(read.call, "deserialize_json is computed", "write True or False")
    if read.default and project.target and project.target < (1, 10):
        raise Blocked.at(read.call, "a default in templates needs Airflow 1.10", READ_IN_THE_TASK)
    default = _literal(project, read.default) if read.default else None
    parts = ("var.json" if as_json else "var.value", *_lookup(key, default))
    value = (project.workspace.variables or {}).get(read.key or "", UNKNOWN)
    if as_json:
        return Spelling(read.call, parts, "json", _parsed(value))
    defaults = [constant(project.names, read.default)] if read.default else []
    keys = project.fact(Ids).texts(read.key_node) if read.key is None and project.workspace.variables else ()
    named = [
        text for name, text in (project.workspace.variables or {}).items() if any(may_equal(key, name) for key in keys)
    ]
    if all(isinstance(text, str) for text in defaults):
        return Spelling(read.call, parts, "text", value, (*defaults, *named))
    return Spelling(read.call, parts, "typed", UNKNOWN, (*named, *([] if value is UNKNOWN else [value])))


def narrowed(project: Project, spelling: Spelling) -> Spelling:
    """Takes in the `["part"]`, `.get("part")` and `.host` that follow the expression."""
    while step := _narrower(project, spelling):
        spelling = step
    return spelling


def _narrower(project: Project, spelling: Spelling) -> Spelling | None:
    outer, parts = parent(spelling.node), spelling.parts
    if spelling.kind == "part" and parts[0] == "conn" and (fallback := _fallback(spelling.node)):
        return Spelling(fallback[0], (*parts, " or ", *_literal(project, fallback[1])), "text")
    if spelling.kind == "connection" and isinstance(outer, ast.Attribute):
        if outer.attr in _CONNECTION_PARTS:
            return Spelling(outer, (*parts, f".{outer.attr}"), _CONNECTION_PARTS[outer.attr])
        if outer.attr == "get_uri" and (call := call_of(outer)):
            return Spelling(call, (*parts, ".get_uri()"), "text")
        return Spelling(outer, (*parts, ".extra_dejson"), "json") if outer.attr == "extra_dejson" else None
    if isinstance(outer, ast.Call) and parts[0] == "var.value" and ")" not in parts:
        is_parsed = project.names.qualified(outer.func) == "json.loads" and not outer.keywords
        return Spelling(outer, ("var.json", *parts[1:]), "json", _parsed(spelling.value)) if is_parsed else None
    if spelling.kind == "text":
        return _with_method(project, spelling)
    if spelling.kind not in ("json", "part"):
        return None
    if isinstance(outer, ast.Subscript) and outer.value is spelling.node and isinstance(outer.ctx, ast.Load):
        key = _written_value(project, outer.slice)
        if isinstance(key, int) or (isinstance(key, str) and _is_plain(key) and not has_jinja(key)):
            return Spelling(
                outer, (*parts, "[", *_literal(project, outer.slice), "]"), "part", _item(spelling.value, key)
            )
    call = call_of(outer) if isinstance(outer, ast.Attribute) and outer.attr == "get" else None
    if call and not call.keywords and call.args and isinstance(name := _written_value(project, call.args[0]), str):
        arguments = [part for given in call.args for part in (", ", *_literal(project, given))][1:]
        return Spelling(call, (*parts, ".get(", *arguments, ")"), "part", _item(spelling.value, name))
    return None


def _with_method(project: Project, spelling: Spelling) -> Spelling | None:
    """Jinja calls a string's methods as Python does."""
    method = parent(spelling.node)
    call = call_of(method) if isinstance(method, ast.Attribute) and method.attr in _TEXT_METHODS else None
    if call is None or call.keywords or " or " in spelling.parts:
        return None
    given = [string_value(argument) for argument in call.args]
    if not all(text is not None and _is_plain(text) and not has_jinja(text) for text in given):
        return None
    name = last_name(call.func)
    try:
        value, *others = (
            text if text is UNKNOWN else getattr(text, name)(*given) for text in (spelling.value, *spelling.other_texts)
        )
    except TypeError:
        return None
    arguments = [part for argument in call.args for part in (", ", *_literal(project, argument))][1:]
    return Spelling(call, (*spelling.parts, f".{name}(", *arguments, ")"), "text", value, tuple(others))


def _fallback(node: ast.expr) -> tuple[ast.expr, ast.expr] | None:
    """The whole expression and the string in `x or "text"`, and in `x if x else "text"`."""
    outer = parent(node)
    if isinstance(outer, ast.BoolOp) and isinstance(outer.op, ast.Or) and outer.values[:-1] == [node]:
        other = outer.values[-1]
    elif isinstance(outer, ast.IfExp) and ast.dump(outer.test) == ast.dump(outer.body) == ast.dump(node):
        other = outer.orelse
    else:
        return None
    return (outer, other) if string_value(other) is not None and last_name(node) in _CONNECTION_PARTS else None


def _key_parts(project: Project, key: ast.expr) -> list[Part]:
    parts: list[Part] = pieces(key) or [key]
    # A member of an enum is formatted as its name.
    owners = (project.classes.definition(part.value) for part in parts if isinstance(part, ast.Attribute))
    is_formatted = any(owner and owner.bases for owner in owners)
    if is_formatted or not all(_is_plain(part) if isinstance(part, str) else _is_dotted(part) for part in parts):
        raise Blocked.at(key, "its key is computed", "give the key a name of its own first")
    return parts


def _lookup(key: list[Part], default: list[Part] | None) -> list[Part]:
    """Without a default, not `.get`: on Airflow 3 that prints NOTSET for a missing key, and the task carries on."""
    name = key[0] if len(key) == 1 and isinstance(key[0], str) else ""
    if default is not None or name in _ACCESSOR_ATTRIBUTES or name.startswith("_"):
        return [".get(", QUOTE, *key, QUOTE, *([", ", *default] if default is not None else []), ")"]
    is_word = name.isidentifier() and name.isascii() and not keyword.iskeyword(name)
    return [f".{name}"] if is_word else ["[", QUOTE, *key, QUOTE, "]"]


def _literal(project: Project, node: ast.expr) -> list[Part]:
    if isinstance(node, ast.List):
        return ["[", *[part for item in node.elts for part in (", ", *_literal(project, item))][1:], "]"]
    if isinstance(node, ast.Dict) and None not in node.keys:
        pairs = [(key, value) for key, value in zip(node.keys, node.values, strict=True) if key]
        items = [
            part for key, value in pairs for part in (", ", *_literal(project, key), ": ", *_literal(project, value))
        ]
        return ["{", *items[1:], "}"]
    value = _written_value(project, node)
    if value is UNKNOWN or isinstance(value, bytes):
        raise Blocked.at(node, "its default is computed", "write the default out, or set the Variable and drop it")
    if isinstance(value, str) and has_jinja(value):
        raise Blocked.at(node, "its default holds Jinja, which would no longer be rendered", READ_IN_THE_TASK)
    if _is_dotted(node):
        if isinstance(value, str) and not _is_plain(value):
            raise Blocked.at(node, "its default is computed", "write the default out, or set the Variable and drop it")
        return [QUOTE, node, QUOTE] if isinstance(value, str) else [node]
    if not isinstance(value, str):
        return [repr(value)]
    return [QUOTE, value, QUOTE] if _is_plain(value) else [json.dumps(value, ensure_ascii=False)]


def _written_value(project: Project, node: ast.expr) -> Any:
    """Of a literal, or of a name for one."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub) and isinstance(node.operand, ast.Constant):
        return -node.operand.value if isinstance(node.operand.value, int | float) else UNKNOWN
    return constant(project.names, node) if isinstance(node, ast.Constant) or _is_dotted(node) else UNKNOWN


def _is_plain(text: str) -> bool:
    return text.isprintable() and not any(letter in text for letter in "'\"\\")


def _is_dotted(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) or (isinstance(node, ast.Attribute) and _is_dotted(node.value))


def _parsed(value: Any) -> Any:
    try:
        return json.loads(value)
    except (TypeError, ValueError):
        return UNKNOWN


def _item(value: Any, key: str | int) -> Any:
    try:
        return value[key]
    except (TypeError, LookupError):
        return UNKNOWN
