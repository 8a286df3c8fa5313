"""libcst on slices: only the expression or statement that changes is parsed and rebuilt."""

import ast
from collections.abc import Sequence

import libcst as cst

from dagfix.analysis.python.tree import module_of, parent, span, text_of
from dagfix.rewrite.edit.lines import comments_in, indent_step, line_limit
from dagfix.rewrite.edit.splice import trimmed
from dagfix.rewrite.engine.change import Edit
from dagfix.rewrite.engine.codemod import Blocked

_PRINTER = cst.Module(body=())
_HERE = "\0"
_Bracketed = ast.List | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def code(node: cst.CSTNode) -> str:
    return _PRINTER.code_for_node(node)


def parse_expression(node: ast.expr) -> cst.BaseExpression:
    """Continuation lines keep their indentation from the start of the line, so `code` fits back in place."""
    text = text_of(node)
    try:
        wrapped = cst.parse_expression(f"({text})")
    except (cst.ParserSyntaxError, cst.CSTValidationError, RecursionError):
        wrapped = None
    expression = wrapped and wrapped.with_changes(lpar=wrapped.lpar[1:], rpar=wrapped.rpar[:-1])
    if expression is None or code(expression) != text:
        raise Blocked.at(node, "libcst cannot reproduce the code exactly")
    return expression


def smallest_edit(node: ast.AST, rebuilt: cst.CSTNode) -> Edit:
    """Covers only what differs, so that a change to another part of the node does not have to wait."""
    return trimmed(Edit(module_of(node).path, *span(node), code(rebuilt)), text_of(node))


def new_line(indent: str, like: cst.BaseParenthesizableWhitespace | None = None) -> cst.ParenthesizedWhitespace:
    """A line break inside brackets. It keeps the comments of `like`."""
    base = like if isinstance(like, cst.ParenthesizedWhitespace) else cst.ParenthesizedWhitespace()
    return base.with_changes(indent=False, last_line=cst.SimpleWhitespace(indent))


def add_keywords(node: ast.expr, keywords: Sequence[tuple[str, str]]) -> Edit:
    """Adds `name=code` arguments to a call, laid out like the others. A bare decorator gets its parentheses."""
    module = module_of(node)
    growth = sum(len(f", {name}={value}") for name, value in keywords)
    longest = max(map(len, module.lines[node.lineno - 1 : node.end_lineno]))
    must_wrap = longest + growth > module.fact(line_limit)
    around = parent(node)
    if not must_wrap or not isinstance(around, _Bracketed) or not (rows := _rows(around, node)):
        return smallest_edit(node, _with_keywords(node, keywords, _line_indent(node) if must_wrap else None))
    # As a formatter does, break the outer brackets first.
    old, outer = text_of(around), _line_indent(around)
    inner = outer + module.fact(indent_step)
    must_wrap = len(inner + next(row for row in rows if _HERE in row) + text_of(node)) + growth > module.fact(
        line_limit
    )
    call = code(_with_keywords(node, keywords, inner if must_wrap else None))
    new = "".join([old[0], *(f"\n{inner}{row}" for row in rows), f"\n{outer}{old[-1]}"]).replace(_HERE, call)
    return trimmed(Edit(module.path, *span(around), new), old)


def _line_indent(node: ast.expr) -> str:
    line = module_of(node).lines[node.lineno - 1]
    return line[: len(line) - len(line.lstrip())]


def _rows(around: ast.AST, item: ast.expr) -> list[str]:
    """The lines into which to break a list or comprehension whose contents share one, with _HERE for the item."""
    (start, end), (first, last), text = span(item), span(around), module_of(item).text
    before, after = text[first + 1 : start].lstrip(), text[end : last - 1].strip()
    if "\n" in before + text_of(item) + after or comments_in(text_of(around)):
        return []
    if isinstance(around, ast.List):
        is_plain = all(isinstance(part, ast.Call | ast.Name) for part in around.elts)
        return [f"{_HERE if part is item else text_of(part)}," for part in around.elts] if is_plain else []
    return [before + _HERE, after] if after.startswith("for ") else []


def _with_keywords(node: ast.expr, keywords: Sequence[tuple[str, str]], outer: str | None) -> cst.Call:
    """With `outer`, the indentation of its line, it is too long for that line."""
    parsed = parse_expression(node)
    call = parsed if isinstance(parsed, cst.Call) else cst.Call(parsed)
    tight = cst.AssignEqual(cst.SimpleWhitespace(""), cst.SimpleWhitespace(""))
    equal = next((given.equal for given in call.args if given.keyword), tight)
    added = [cst.Arg(cst.parse_expression(value), cst.Name(name), equal) for name, value in keywords]
    indent, has_comments = _argument_indent(call), comments_in(text_of(node))
    if indent is None and outer is not None and call.args:
        if not has_comments and not any("\n" in code(given.value) for given in call.args):
            indent = outer + module_of(node).fact(indent_step)
            call = _one_per_line(call, indent, outer)
        elif isinstance(call.whitespace_before_args, cst.ParenthesizedWhitespace):
            indent = call.whitespace_before_args.last_line.value
    arguments = _appended(call.args, added, indent)
    if call.args and call.args[-1].star == "**" and not has_comments:
        arguments = _with_unpacking_last(arguments, len(call.args) - 1)
    return call.with_changes(args=arguments)


def _with_unpacking_last(arguments: list[cst.Arg], position: int) -> list[cst.Arg]:
    """The commas and line breaks stay where they are."""
    reordered = [*arguments[:position], *arguments[position + 1 :], arguments[position]]
    return [
        new.with_changes(comma=old.comma, whitespace_after_arg=old.whitespace_after_arg)
        for new, old in zip(reordered, arguments, strict=True)
    ]


def _argument_indent(call: cst.Call) -> str | None:
    """Of the last argument that starts a line, if the call puts arguments on lines of their own."""
    gaps = [given.comma.whitespace_after for given in call.args[:-1] if isinstance(given.comma, cst.Comma)]
    breaks = [gap for gap in gaps or [call.whitespace_before_args] if isinstance(gap, cst.ParenthesizedWhitespace)]
    return breaks[-1].last_line.value if breaks else None


def _one_per_line(call: cst.Call, indent: str, outer: str) -> cst.Call:
    gaps = [*[indent] * (len(call.args) - 1), outer]
    arguments = [
        given.with_changes(
            comma=cst.Comma(whitespace_after=new_line(gap)), whitespace_after_arg=cst.SimpleWhitespace("")
        )
        for given, gap in zip(call.args, gaps, strict=True)
    ]
    return call.with_changes(whitespace_before_args=new_line(indent), args=arguments)


def _appended(arguments: Sequence[cst.Arg], added: list[cst.Arg], indent: str | None) -> list[cst.Arg]:
    if not arguments:
        return added
    *earlier, last = arguments
    has_comma = isinstance(last.comma, cst.Comma)
    closing = last.comma.whitespace_after if isinstance(last.comma, cst.Comma) else last.whitespace_after_arg
    if indent is None:
        separator = after_last = cst.Comma(whitespace_after=cst.SimpleWhitespace(" "))
    else:
        # A comment after the last argument stays on that argument's line.
        separator, after_last = (cst.Comma(whitespace_after=new_line(indent, like)) for like in (None, closing))
        closing = new_line(closing.last_line.value) if isinstance(closing, cst.ParenthesizedWhitespace) else closing
    final = {"comma": cst.Comma(whitespace_after=closing)} if has_comma else {"whitespace_after_arg": closing}
    return [
        *earlier,
        last.with_changes(comma=after_last, whitespace_after_arg=cst.SimpleWhitespace("")),
        *(argument.with_changes(comma=separator) for argument in added[:-1]),
        added[-1].with_changes(**final),
    ]


def reindent(text: str, old: str, new: str) -> str:
    """Moves the continuation lines of an expression from one indentation to another. Strings stay as they are."""
    if "\n" not in text:
        return text
    moved = cst.parse_expression(f"({text})").visit(_Reindent(old, new))
    assert isinstance(moved, cst.BaseExpression)
    return code(moved)[1:-1]


class _Reindent(cst.CSTTransformer):
    def __init__(self, old: str, new: str) -> None:
        self._old, self._new = old, new

    def _moved(self, space: cst.SimpleWhitespace) -> cst.SimpleWhitespace:
        return cst.SimpleWhitespace(self._new + space.value.removeprefix(self._old))

    def leave_ParenthesizedWhitespace(
        self, original_node: cst.ParenthesizedWhitespace, updated_node: cst.ParenthesizedWhitespace
    ) -> cst.ParenthesizedWhitespace:
        comments = [
            line.with_changes(whitespace=self._moved(line.whitespace)) if line.comment else line
            for line in updated_node.empty_lines
        ]
        return updated_node.with_changes(empty_lines=comments, last_line=self._moved(updated_node.last_line))

    def leave_SimpleWhitespace(
        self, original_node: cst.SimpleWhitespace, updated_node: cst.SimpleWhitespace
    ) -> cst.SimpleWhitespace:
        return cst.SimpleWhitespace(updated_node.value.replace("\n" + self._old, "\n" + self._new))
