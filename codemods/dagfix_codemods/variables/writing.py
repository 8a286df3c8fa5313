"""Puts templates in the place of Python expressions."""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from string import Formatter

import libcst as cst

from dagfix.analysis.python.tree import (
    ancestors,
    is_inside,
    module_of,
    parent,
    span,
    statement_of,
    string_value,
    text_of,
)
from dagfix.rewrite.edit.lines import comments_in, replace_node
from dagfix.rewrite.edit.quotes import preferred_quote, string_literal
from dagfix.rewrite.edit.syntax import code, parse_expression
from dagfix.rewrite.engine.change import Edit
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.variables.spelling import QUOTE, Part

Template = tuple[ast.expr, Sequence[Part]]


def template_edits(templates: Sequence[Template]) -> Iterator[Edit]:
    in_f_strings: defaultdict[ast.JoinedStr, dict[int, Sequence[Part]]] = defaultdict(dict)
    per_statement = Counter(statement_of(node) for node, _ in templates)
    for node, parts in templates:
        if comments := comments_in(text_of(node)):
            yield _written_above(node, comments)
        field = parent(node)
        fields = [outer for outer in ancestors(node) if isinstance(outer, ast.FormattedValue)]
        if fields and fields != [field]:
            raise Blocked.at(node, "it stands in an expression inside an f-string", "give it a name first")
        if isinstance(field, ast.FormattedValue) and isinstance(whole := parent(field), ast.JoinedStr):
            number = [part for part in whole.values if isinstance(part, ast.FormattedValue)].index(field)
            in_f_strings[whole][number] = parts
        else:
            yield _as_literal(node, parts, may_merge=per_statement[statement_of(node)] == 1)
    for whole, replacements in in_f_strings.items():
        yield replace_node(whole, code(_with_templates(whole, parse_expression(whole), replacements, [0])))


def _written_above(node: ast.expr, comments: list[str]) -> Edit:
    """Above the argument, the item or the statement that holds the node."""
    module, statement = module_of(node), statement_of(node)
    for outer in (node, *ancestors(node)):
        if isinstance(outer, ast.expr | ast.keyword | ast.stmt) and is_inside(outer, statement):
            start = span(outer)[0]
            indent = module.text[module.line_start(outer.lineno) : start]
            if not indent.strip() and not module.lines[outer.lineno - 2].endswith("\\"):
                return Edit(module.path, start, start, "".join(f"{comment}\n{indent}" for comment in comments))
    raise Blocked.at(node, "a comment stands inside the call", "move the comment above it")


def _as_literal(node: ast.expr, parts: Sequence[Part], may_merge: bool) -> Edit:
    if not all(isinstance(part, str) for part in parts):
        return replace_node(node, code(cst.FormattedString(_f_string_parts(node, parts, '"'), 'f"', '"')))
    text = "".join(map(str, parts))
    module, (start, end) = module_of(node), span(node)
    quote = '"' if QUOTE in text else module.fact(preferred_quote)
    text = text.replace(QUOTE, "'")
    if may_merge and (filled := _filled_pattern(node, text)):
        return replace_node(filled[0], string_literal(filled[1], quote))
    # "a" + "{{ b }}" is better written as one string.
    left, right = _summands_beside(node) if may_merge else (None, None)
    if left and module.text[span(left)[1] : start].strip(" ") == "+":
        text, start = f"{left.value!s}{text}", span(left)[0]
    if right and module.text[end : span(right)[0]].strip(" ") == "+":
        text, end = f"{text}{right.value!s}", span(right)[1]
    return Edit(module.path, start, end, string_literal(text, quote))


def _filled_pattern(node: ast.expr, text: str) -> tuple[ast.expr, str] | None:
    """`"a %s" % node` or `"a {}".format(node)`, and the one string that it comes to."""
    outer = parent(node)
    if not isinstance(outer, ast.BinOp | ast.Call) or "\n" in text_of(outer):
        return None
    if isinstance(outer, ast.BinOp):
        pattern = _short_literal(outer.left) if isinstance(outer.op, ast.Mod) else None
        fits = pattern and str(pattern.value).replace("%%", "").count("%") == 1
        return (outer, str(pattern.value) % text) if pattern and fits else None
    is_format = isinstance(outer.func, ast.Attribute) and outer.func.attr == "format"
    pattern = _short_literal(getattr(outer.func, "value", None)) if is_format else None
    if pattern is None or outer.args != [node] or outer.keywords:
        return None
    fields = {name for _, name, _, _ in Formatter().parse(str(pattern.value))} - {None}
    is_sole = fields == {"0"} or (fields == {""} and str(pattern.value).count("{}") == 1)
    return (outer, str(pattern.value).format(text)) if is_sole else None


def _summands_beside(node: ast.expr) -> tuple[ast.Constant | None, ast.Constant | None]:
    total = parent(node)
    if not _is_sum(total):
        return None, None
    assert isinstance(total, ast.BinOp)
    if node is total.left:
        return None, _short_literal(total.right)
    outer = parent(total)
    left = total.left.right if isinstance(total.left, ast.BinOp) and _is_sum(total.left) else total.left
    right = outer.right if isinstance(outer, ast.BinOp) and _is_sum(outer) and outer.left is total else None
    return _short_literal(left), _short_literal(right)


def _is_sum(node: ast.AST | None) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add)


def _short_literal(node: ast.expr | None) -> ast.Constant | None:
    """One that is written as its value in quotes, with no prefix or escape."""
    return node if isinstance(node, ast.Constant) and text_of(node)[1:-1] == string_value(node) else None


def _f_string_parts(node: ast.expr, parts: Sequence[Part], quote: str) -> list[cst.BaseFormattedStringContent]:
    inner = '"' if quote == "'" else "'"
    built: list[cst.BaseFormattedStringContent] = []
    for part in parts:
        if not isinstance(part, str):
            built.append(cst.FormattedStringExpression(parse_expression(part)))
        elif "\\" in part or (len(quote) == 1 and quote in part):
            raise Blocked.at(node, "its default cannot be written inside this string")
        else:
            built.append(cst.FormattedStringText(part.replace(QUOTE, inner).replace("{", "{{").replace("}", "}}")))
    return built


def _with_templates(
    node: ast.expr, string: cst.BaseExpression, replacements: dict[int, Sequence[Part]], counter: list[int]
) -> cst.BaseExpression:
    """`counter` numbers the fields across the pieces of an implicit concatenation."""
    if isinstance(string, cst.ConcatenatedString):
        left = _with_templates(node, string.left, replacements, counter)
        return string.with_changes(left=left, right=_with_templates(node, string.right, replacements, counter))
    if not isinstance(string, cst.FormattedString):
        return string
    parts: list[cst.BaseFormattedStringContent] = []
    for part in string.parts:
        is_field = isinstance(part, cst.FormattedStringExpression)
        is_replaced = is_field and counter[0] in replacements
        parts += _f_string_parts(node, replacements[counter[0]], string.quote) if is_replaced else [part]
        counter[0] += is_field
    texts = [part.value for part in parts if isinstance(part, cst.FormattedStringText)]
    if len(texts) < len(parts) or parts == list(string.parts):
        return string.with_changes(parts=parts)
    body = "".join(texts).replace("{{", "{").replace("}}", "}")
    return cst.SimpleString(string.start.replace("f", "", 1).replace("F", "", 1) + body + string.end)
