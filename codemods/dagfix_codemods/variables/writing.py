"""Puts templates in the place of Python expressions."""

import ast
from collections import Counter
from collections.abc import Sequence
from string import Formatter

from dagfix.analysis.python.tree import ancestors, module_of, parent, span, statement_of, string_value, text_of
from dagfix.rewrite.edit import Editor, build
from dagfix.rewrite.edit.printer import spot_of
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.variables.spelling import QUOTE, Part

Template = tuple[ast.expr, Sequence[Part]]


def write_templates(editor: Editor, templates: Sequence[Template]) -> None:
    per_statement = Counter(statement_of(node) for node, _ in templates)
    for node, parts in templates:
        fields = [outer for outer in ancestors(node) if isinstance(outer, ast.FormattedValue)]
        if fields and fields != [parent(node)]:
            raise Blocked.at(node, "it stands in an expression inside an f-string", "give it a name first")
        quote = spot_of(node).wanted_quote if fields else "'"
        pieces = [part.replace(QUOTE, quote) if isinstance(part, str) else editor.keep(part) for part in parts]
        if not fields and per_statement[statement_of(node)] == 1 and all(isinstance(part, str) for part in parts):
            _write_merged(editor, node, "".join(map(str, pieces)))
        else:
            editor.replace(node, build.f_string(*pieces))


def _write_merged(editor: Editor, node: ast.expr, text: str) -> None:
    """`"a" + "{{ b }}"` is better written as one string."""
    if filled := _filled_pattern(node, text):
        editor.replace(filled[0], build.literal(filled[1]))
        return
    source, (start, end), (left, right) = module_of(node).text, span(node), _summands_beside(node)
    operands = [node]
    if left and source[span(left)[1] : start].strip(" ") == "+":
        text, operands = f"{left.value!s}{text}", [left, node]
    if right and source[end : span(right)[0]].strip(" ") == "+":
        text, operands = f"{text}{right.value!s}", [*operands, right]
    editor.replace_operands(operands, build.literal(text))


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
