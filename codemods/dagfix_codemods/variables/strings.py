"""The ways of building a string that carry a template's text unchanged."""

import ast
import re
from string import Formatter

from dagfix.analysis.flow.strings import HOLE, known_text
from dagfix.analysis.flow.values import constant, follow
from dagfix.analysis.python.names import Names
from dagfix.analysis.python.tree import call_of, has_unpacking, parent
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.variables.carrier import ANY, Carrier, Step

_PERCENT_FIELD = re.compile(r"%(?:\((\w+)\))?([^a-zA-Z%]*[a-zA-Z%])")
_FORMATTED = "a format specification looks at the value"


def built_into(names: Names, node: ast.expr, carrier: Carrier) -> Step | None:
    """The larger string that the node is part of."""
    outer = parent(node)
    if carrier.path:
        return _in_join_of_named_list(names, node, carrier)
    if isinstance(outer, ast.FormattedValue):
        return _in_f_string(names, outer, carrier)
    if isinstance(outer, ast.BinOp) and isinstance(outer.op, ast.Add):
        return _in_sum(names, node, outer, carrier)
    if isinstance(outer, ast.Call) and outer.args == [node] and names.qualified(outer.func) == "str":
        return outer, carrier.between("", "")
    if isinstance(outer, ast.Attribute) and outer.attr == "strip" and (call := call_of(outer)) and not call.args:
        edges = (carrier.before.lstrip(), carrier.after.rstrip())
        is_clear_of_edges = all(text.strip(HOLE + " \n\t") for text in edges)
        return (call, Carrier(False, *edges)) if is_clear_of_edges else None
    return _in_percent(names, node, carrier) or _in_format(names, node, carrier) or _in_join(names, node, carrier)


def _in_f_string(names: Names, field: ast.FormattedValue, carrier: Carrier) -> Step:
    whole = parent(field)
    assert isinstance(whole, ast.JoinedStr)
    is_specification = getattr(parent(whole), "format_spec", None) is whole
    if field.format_spec or field.conversion not in (-1, ord("s")) or is_specification:
        raise Blocked.at(field, _FORMATTED)
    parts = [known_text(names, part) for part in whole.values]
    position = whole.values.index(field)
    return whole, carrier.between("".join(parts[:position]), "".join(parts[position + 1 :]))


def _in_sum(names: Names, node: ast.expr, total: ast.BinOp, carrier: Carrier) -> Step | None:
    other = total.right if node is total.left else total.left
    text = known_text(names, other)
    if carrier.is_typed and not _is_text(names, other):
        return None
    return total, carrier.between("", text) if node is total.left else carrier.between(text, "")


def _is_text(names: Names, node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return _is_text(names, node.right) or _is_text(names, node.left)
    return isinstance(node, ast.JoinedStr) or isinstance(constant(names, node), str)


def _in_percent(names: Names, node: ast.expr, carrier: Carrier) -> Step | None:
    outer = parent(node)
    values = outer if isinstance(outer, ast.Tuple | ast.Dict) else node
    formatting = parent(values)
    if not (isinstance(formatting, ast.BinOp) and isinstance(formatting.op, ast.Mod) and formatting.right is values):
        return None
    pattern = constant(names, formatting.left)
    if not isinstance(pattern, str) or any(isinstance(item, ast.Starred) for item in ast.iter_child_nodes(values)):
        raise Blocked.at(formatting, _FORMATTED)
    key: object = values.elts.index(node) if isinstance(values, ast.Tuple) and values is not node else 0
    if isinstance(values, ast.Dict) and node in values.values:
        key = constant(names, values.keys[values.values.index(node)])
    pieces: list[str | None] = []
    position = number = 0
    for field in _PERCENT_FIELD.finditer(pattern):
        is_ours = field[2] != "%" and (field[1] or number) == key
        if (is_ours and field[2] != "s") or "*" in field[2]:
            raise Blocked.at(formatting, _FORMATTED)
        pieces += [pattern[position : field.start()], None if is_ours else "%" if field[2] == "%" else HOLE]
        position, number = field.end(), number + (field[2] != "%")
    return formatting, _placed(formatting, [*pieces, pattern[position:]], carrier)


def _in_format(names: Names, node: ast.expr, carrier: Carrier) -> Step | None:
    outer = parent(node)
    call = parent(outer) if isinstance(outer, ast.keyword) else outer
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and call.func.attr == "format"):
        return None
    pattern = constant(names, call.func.value)
    if not isinstance(pattern, str) or (has_unpacking(call) and not isinstance(outer, ast.keyword)):
        raise Blocked.at(call, "it is formatted into a pattern that is not known")
    key = outer.arg if isinstance(outer, ast.keyword) else str(call.args.index(node))
    pieces: list[str | None] = []
    number = 0
    try:
        fields = list(Formatter().parse(pattern))
    except ValueError:
        raise Blocked.at(call, _FORMATTED) from None
    for literal, name, specification, conversion in fields:
        pieces.append(literal)
        if name is not None:
            head = re.split(r"[.\[]", name)[0]
            is_ours = (head or str(number)) == key
            if "{" in (specification or "") or (is_ours and (specification or conversion or head != name)):
                raise Blocked.at(call, _FORMATTED)
            pieces.append(None if is_ours else HOLE)
            number += 1
    return call, _placed(call, pieces, carrier)


def _in_join(names: Names, node: ast.expr, carrier: Carrier) -> Step | None:
    items = parent(node)
    call = parent(items) if isinstance(items, ast.List | ast.Tuple) else None
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and call.func.attr == "join"):
        return None
    separator = constant(names, call.func.value)
    if not isinstance(separator, str) or not isinstance(items, ast.List | ast.Tuple):
        return None
    pieces = [piece for item in items.elts for piece in (separator, None if item is node else known_text(names, item))]
    return call, _placed(call, pieces[1:], carrier)


def _in_join_of_named_list(names: Names, node: ast.expr, carrier: Carrier) -> Step | None:
    """`" ".join(words)`. The list may have grown, so the text around the value is not known."""
    call, items = parent(node), follow(names, node)
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and call.func.attr == "join"):
        return None
    separator = constant(names, call.func.value)
    if carrier.path != (ANY,) or not isinstance(separator, str) or not isinstance(items, ast.List | ast.Tuple):
        return None
    if any(is_inside_jinja(text) for text in (separator, *(known_text(names, item) for item in items.elts))):
        raise Blocked.at(call, INSIDE_JINJA)
    return call, carrier.between(HOLE + separator, HOLE)


def _placed(node: ast.expr, pieces: list[str | None], carrier: Carrier) -> Carrier:
    """None stands for the value. Of several places, the last decides the ending; none may be inside Jinja."""
    places = [position for position, piece in enumerate(pieces) if piece is None]
    texts = [HOLE if piece is None else piece for piece in pieces]
    if not places or any(is_inside_jinja("".join(texts[:place]) + carrier.before) for place in places[:-1]):
        raise Blocked.at(node, INSIDE_JINJA if places else _FORMATTED)
    return carrier.between("".join(texts[: places[-1]]), "".join(texts[places[-1] + 1 :]))


INSIDE_JINJA = "it lands inside other Jinja"
_JINJA = re.compile(
    r"\{%-?\s*raw\s*-?%\}.*?\{%-?\s*endraw\s*-?%\}|\{\{.*?\}\}|\{%(?!-?\s*raw).*?%\}|\{#.*?#\}", re.DOTALL
)


def is_inside_jinja(before: str) -> bool:
    """Whether `{{` after this text would not start an expression."""
    rest = _JINJA.sub(" ", before)
    return has_jinja(rest) or rest.endswith("{")


def closes_jinja(after: str) -> bool:
    return re.match(r"[^{]*[}%]\}", after) is not None


def has_jinja(text: str) -> bool:
    return any(opening in text for opening in ("{{", "{%", "{#"))
