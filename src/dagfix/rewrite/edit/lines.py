"""Edits of whole nodes and whole lines, which need no concrete syntax tree."""

import ast
import io
import re
import tokenize
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import (
    ancestors,
    block_of,
    first_line,
    is_docstring,
    last_line,
    module_of,
    parent,
    span,
    statement_of,
    text_of,
)
from dagfix.rewrite.edit.splice import splice
from dagfix.rewrite.engine.change import Edit

_COULD_BE_WRAPPED = re.compile(r"\s*\w[^#\"']*(\(|, \w)")


def replace_node(node: ast.AST, text: str) -> Edit:
    return Edit(module_of(node).path, *span(node), text)


def edited_text(node: ast.AST, edits: Iterable[Edit]) -> str:
    """The node's text with edits that lie inside it."""
    start, _ = span(node)
    return splice(text_of(node), (replace(edit, start=edit.start - start, end=edit.end - start) for edit in edits))


def replace_lines(module: Module, first: int, last: int, lines: Sequence[str], blank_lines: int | None = 0) -> Edit:
    """`last = first - 1` inserts."""
    text = "".join(line + "\n" for line in lines)
    return Edit(module.path, module.line_start(first), module.line_start(last + 1), text, blank_lines)


def indent_of(statement: ast.stmt) -> str:
    line = module_of(statement).lines[first_line(statement) - 1]
    return line[: len(line) - len(line.lstrip())].replace("\f", "")


def leading_space(text: str) -> str:
    return text[: len(text) - len(text.lstrip(" \t"))]


def line_indent(node: Any) -> str:
    """Of the line on which the node starts."""
    return leading_space(module_of(node).lines[node.lineno - 1])


def shifted(text: str, old: str, new: str) -> str:
    """Moves all lines but the first from one indentation to another. Strings and empty lines stay as they are."""
    if "\n" not in text or old == new:
        return text
    in_strings, opened = set[int](), []
    for token in _tokens(text):
        kind = tokenize.tok_name[token.type]
        if kind.endswith("STRING_START"):
            opened.append(token.start[0])
        elif kind == "STRING" or kind.endswith("STRING_END"):
            in_strings.update(range(token.start[0] if kind == "STRING" else opened.pop(), token.end[0]))
    return "\n".join(
        new + line.removeprefix(old) if number and line.strip() and number not in in_strings else line
        for number, line in enumerate(text.split("\n"))
    )


def _tokens(text: str) -> Iterator[tokenize.TokenInfo]:
    """In parentheses, where indentation means nothing."""
    return tokenize.generate_tokens(io.StringIO(f"({text}\n)").readline)


def indent_step(module: Module) -> str:
    """One level of the file's indentation."""
    for statement in module.tree.body:
        body = getattr(statement, "body", None)
        if body and stands_alone(body[0]):
            return indent_of(body[0])
    return "    "


def line_limit(module: Module) -> int:
    """A formatter's usual 88, unless the file shows that its project allows more."""
    long_lines = [line for line in module.lines if len(line) > 88 and _COULD_BE_WRAPPED.match(line)]
    return min(120, max(map(len, long_lines))) if len(long_lines) > 2 else 88


def stands_alone(statement: ast.stmt) -> bool:
    """No other statement, and no `if x:`, shares its lines."""
    return starts_line(statement) and _rest_of_line(statement)[:1] in ("", "#")


def starts_line(statement: ast.stmt | ast.expr | ast.keyword) -> bool:
    module = module_of(statement)
    return not module.text[module.line_start(statement.lineno) : span(statement)[0]].strip()


def _rest_of_line(node: Any) -> str:
    module = module_of(node)
    return module.text[span(node)[1] : module.line_start(last_line(node) + 1)].strip().removeprefix(";").strip()


def trailing_comment(statement: ast.stmt) -> str:
    rest = _rest_of_line(statement)
    return rest if rest.startswith("#") else ""


def comments_in(text: str) -> list[str]:
    """Of whole expressions or statements."""
    return [token.string for token in _tokens(text) if token.type == tokenize.COMMENT] if "#" in text else []


def own_comments(statement: ast.stmt) -> list[str]:
    """Inside a simple statement and at its end."""
    return [*comments_in(text_of(statement)), *filter(None, [trailing_comment(statement)])]


def comments_above(statement: ast.stmt) -> list[str]:
    """The comment lines directly above it, unless they open the file: those are the file's."""
    module, block = module_of(statement), block_of(statement)
    position = block.index(statement)
    limit = last_line(block[position - 1]) if position else 0
    line = start = first_line(statement) - 1
    while line > limit and module.lines[line - 1].lstrip().startswith("#"):
        line -= 1
    return [text.strip() for text in module.lines[line:start]] if line else []


def comments_of(node: ast.AST) -> list[str]:
    """Inside it, and at the end of a statement's line."""
    if isinstance(node, ast.stmt):
        return own_comments(node)
    is_decorator = node in getattr(parent(node), "decorator_list", ())
    return comments_in(text_of(node) + _rest_of_line(node) * is_decorator)


def wrapping_parentheses(value: ast.expr) -> tuple[int, int] | None:
    """Where those start and end that let a statement's value stand on lines of its own."""
    statement = parent(value)
    if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.Return) or value is not statement.value:
        return None
    module, (start, end) = module_of(value), span(statement)
    opening = re.search(r"(?:=|return)\s*(\((?:\s|#.*)*)\Z", module.text[start : span(value)[0]])
    return (start + opening.start(1), end) if opening and last_line(statement) > statement.lineno else None


def comments_written_above(node: Any, comments: Sequence[str]) -> tuple[ast.AST, Edit]:
    """Above the argument, the item or the statement that holds the node and starts a line; and which that is."""
    module, statement = module_of(node), statement_of(node)
    holders = [outer for outer in (node, *ancestors(node)) if isinstance(outer, ast.expr | ast.keyword | ast.stmt)]
    if node in getattr(statement, "decorator_list", ()):
        holders = []
    holder = next(
        (one for one in holders if starts_line(one) and not module.lines[one.lineno - 2].endswith("\\")), statement
    )
    line = first_line(holder)
    return holder, replace_lines(module, line, line - 1, [line_indent(holder) + text for text in comments], None)


def removal(statement: ast.stmt, filler: Sequence[str]) -> Edit:
    if not stands_alone(statement):
        return _remove_from_shared_line([statement])
    return replace_lines(module_of(statement), first_line(statement), last_line(statement), filler)


def remove_statements(statements: Sequence[ast.stmt], moved_comments: Sequence[str], is_block_kept: bool) -> list[Edit]:
    """Simple ones of one block, in order. Their comments stay in their place, but for those that went elsewhere."""
    runs: list[list[ast.stmt]] = []
    for statement in statements:
        if runs and _beside(runs[-1][-1], 1) is statement:
            runs[-1].append(statement)
        else:
            runs.append([statement])
    edits = []
    for run in runs:
        last, indent = run[-1], indent_of(run[-1])
        if not stands_alone(last):
            edits.append(_remove_from_shared_line(run))
            continue
        above = comments_above(last)
        first = last.lineno - (len(above) if all(comment in moved_comments for comment in above) else 0)
        kept = [comment for comment in own_comments(last) if comment not in moved_comments]
        is_emptied = indent and not is_block_kept and run is runs[-1] and len(statements) == len(block_of(last))
        kept += ["pass"] if is_emptied else []
        edits.append(replace_lines(module_of(last), first, last_line(last), [indent + line for line in kept]))
    return edits


def _beside(statement: ast.stmt, step: int) -> ast.stmt | None:
    """The statement after or before it, across a semicolon."""
    block = block_of(statement)
    position = block.index(statement) + step
    other = block[position] if 0 <= position < len(block) else None
    return other if other and not starts_line(other if step > 0 else statement) else None


def _remove_from_shared_line(run: Sequence[ast.stmt]) -> Edit:
    first, last, module = run[0], run[-1], module_of(run[0])
    if following := _beside(last, 1):
        return Edit(module.path, span(first)[0], span(following)[0], "")
    if previous := _beside(first, -1):
        return Edit(module.path, span(previous)[1], span(last)[1], "")
    if starts_line(first) and not indent_of(first):
        return replace_lines(
            module, first.lineno, last_line(last), [found for each in run for found in own_comments(each)]
        )
    return Edit(module.path, span(first)[0], span(last)[1], "pass")


def opening_statements(owner: Any) -> list[ast.stmt]:
    """The docstring and the imports with which a body begins."""
    body: list[ast.stmt] = owner.body
    count = int(bool(body) and is_docstring(body[0]))
    while count < len(body) and isinstance(body[count], ast.Import | ast.ImportFrom):
        count += 1
    return body[:count]


def body_indent(owner: Any) -> str:
    first = owner.body[0]
    return indent_of(first) if starts_line(first) else indent_of(owner) + module_of(owner).fact(indent_step)


def insert_in_body(owner: Any, after: Sequence[ast.stmt], lines: Sequence[str]) -> list[Edit]:
    """Puts indented lines into a `def` or `if`, after its first statements and above the comments of the next."""
    module = module_of(owner)
    if len(after) == len(owner.body):
        return [replace_lines(module, last_line(after[-1]) + 1, last_line(after[-1]), lines, None)]
    following = owner.body[len(after)]
    if not starts_line(following):
        return _open_line(owner, after, lines)
    line, limit = first_line(following) - 1, last_line(after[-1]) if after else owner.lineno
    while line > limit and module.lines[line - 1].lstrip()[:1] in ("", "#"):
        line -= 1
    while not module.lines[line].strip():
        line += 1
    return [replace_lines(module, line + 1, line, lines, None)]


def _open_line(owner: Any, after: Sequence[ast.stmt], lines: Sequence[str]) -> list[Edit]:
    """`def f(): return x` gets a body of its own lines."""
    module, new_line = module_of(owner), "\n" + body_indent(owner)
    edits = []
    for position, statement in enumerate(owner.body[: len(after) + 1]):
        start = end = span(statement)[0]
        if starts_line(statement):
            continue
        while module.text[start - 1] in " \t;":
            start -= 1
        if position == len(after):
            edits.append(Edit(module.path, start, start, "".join("\n" + line for line in lines)))
        edits.append(Edit(module.path, start, end, new_line))
    return edits
