"""Lays out text that has moved: a block at another depth, a call at another place."""

import ast
import re
from collections.abc import Sequence

import libcst as cst

from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import module_of, parent, span, text_of
from dagfix.rewrite.edit.draft import leading_space, line_indent
from dagfix.rewrite.edit.lines import indent_of, indent_step, line_limit
from dagfix.rewrite.edit.syntax import reindent


def reindent_block(text: str, indent: str) -> str:
    """Whole statements, at another indentation. Strings stay as they are."""
    code = next(line for line in text.split("\n") if line.strip()[:1] not in ("", "#"))
    if not leading_space(code):
        body = cst.parse_module("pass\n" + text)
        block = cst.IndentedBlock(body.body, indent=indent, footer=body.footer)
        lines = body.with_changes(body=[cst.If(cst.Name("x"), block)], footer=()).code.split("\n")[2:]
    else:
        body = cst.parse_module("if x:\n" + text)
        statement = cst.ensure_type(body.body[0], cst.If)
        lines = body.with_deep_changes(statement.body, indent=indent).code.split("\n")[1:]
    # libcst indents empty lines too. Those inside a string are among the old lines.
    return "\n".join(new if old.strip() else old for old, new in zip(text.split("\n"), lines, strict=False))


def step_at(statement: ast.stmt) -> str:
    """One level of indentation, as the block that holds the statement has it."""
    outer = parent(statement)
    step = indent_of(statement).removeprefix(indent_of(outer)) if isinstance(outer, ast.stmt) else ""
    return step or module_of(statement).fact(indent_step)


def moved(text: str, node: ast.expr, indent: str, column: int) -> str:
    """A node's text at a column of a line with this indentation. Arguments that hang at a bracket follow it."""
    first = text_of(node).partition("\n")[0].partition("#")[0].rstrip()
    if first.endswith(("(", "[", "{")):
        return reindent(text, line_indent(node), indent)
    old = column_at(node)
    is_aligned = all(len(leading_space(line)) >= old for line in text_of(node).split("\n")[1:] if line.strip())
    return reindent(text, " " * old, " " * column) if is_aligned else reindent(text, line_indent(node), indent)


def column_at(node: ast.expr) -> int:
    return span(node)[0] - module_of(node).line_start(node.lineno)


def fits(module: Module, column: int, text: str) -> bool:
    return "\n" not in text and column + len(text) <= module.fact(line_limit)


def unwrapped(text: str) -> str:
    """The first pair of brackets on one line, if it holds just one line that has no comma at its end or comment."""
    return re.sub(r"\A([^\n#]*\()\n[ \t]*([^\n#]*[^\n#,])\n[ \t]*\)", r"\1\2)", text)


def one_per_line(callee: str, arguments: Sequence[str], indent: str, step: str) -> str:
    return "".join([f"{callee}(\n", *(f"{indent}{step}{argument},\n" for argument in arguments), f"{indent})"])


def separator(argument: ast.keyword | ast.expr) -> str:
    """What stands between this argument and another that is laid out like it."""
    module = module_of(argument)
    before = module.text[module.line_start(argument.lineno) : span(argument)[0]]
    return ", " if before.strip() else f",\n{before}"
