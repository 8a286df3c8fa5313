"""Breaks the lines that a change made too long, and joins those that a formatter would, as black does."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import ancestors, last_line, parent, span, statement_of, string_value, text_of
from dagfix.rewrite.edit.brackets import Brackets
from dagfix.rewrite.edit.lazy import cst
from dagfix.rewrite.edit.lines import indent_step, leading_space, line_indent, line_limit
from dagfix.rewrite.edit.patches import extent
from dagfix.rewrite.engine.change import Edit
from dagfix.rewrite.style.revision import Revision

_LISTS = (ast.Call, ast.Dict, ast.List, ast.Set, ast.Tuple, ast.FunctionDef, ast.AsyncFunctionDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_CHAINS: tuple[type[ast.expr], ...] = (ast.BinOp, ast.BoolOp, ast.IfExp)
# A directive speaks of its own line, so that line stays whole.
_DIRECTIVE = re.compile(r"#\s*(noqa|nosec|type:|pylint:|pyright:|fmt:|dagfix:)")
_MAX_DEPTH = 8
_MUCH_LONGER = 20


def wrapped(revision: Revision) -> Revision:
    limit = revision.style.line_limit or revision.before.fact(line_limit)
    if is_formatted(revision):
        revision = revision.with_edits(_requoted(revision))
        revision = revision.with_edits(_joined(revision, limit))
    wanted = {text.strip() for text in _too_long(revision, limit)}
    for depth in range(_MAX_DEPTH if wanted else 0):
        lines = revision.after.lines
        numbers = [
            number
            for number in revision.changed_lines
            if len(lines[number - 1]) > limit and _is_part_of(lines[number - 1], wanted, depth)
        ]
        broken = revision.with_edits(_Breaker(revision, limit).edits(numbers)) if numbers else revision
        if broken is revision:
            break
        revision = broken
    return revision


def _is_part_of(line: str, whole_lines: set[str], depth: int) -> bool:
    return line.strip() in whole_lines or (depth > 0 and any(line.strip(" \t,") in whole for whole in whole_lines))


def is_formatted(revision: Revision) -> bool:
    formatter = revision.style.formatter
    return formatter is not None and (formatter.is_declared or revision.before.fact(_looks_formatted))


def _looks_formatted(module: Module) -> bool:
    """No formatter leaves an argument hanging at its bracket, or a plain string in single quotes."""
    return not any(map(_hangs, module.nodes(ast.Call))) and not any(_plain_strings(module, "'"))


def _hangs(call: ast.Call) -> bool:
    rows = {item.lineno for item in _items(call)}
    return len(rows) > 1 and last_line(call.func) in rows


def _plain_strings(module: Module, quote: str) -> Iterator[ast.expr]:
    """Those in these quotes that could as well have the others."""
    for node in (*module.nodes(ast.Constant), *module.nodes(ast.JoinedStr)):
        is_string = isinstance(node, ast.JoinedStr) or string_value(node) is not None
        if is_string and not _is_in_f_string(node) and re.fullmatch(rf"f?{quote}[^'\"\\]*{quote}", text_of(node)):
            yield node


def _is_in_f_string(node: ast.AST) -> bool:
    return any(isinstance(outer, ast.JoinedStr) for outer in ancestors(node))


def _requoted(revision: Revision) -> Iterator[Edit]:
    quote = revision.style.formatter.quote if revision.style.formatter else None
    other = "'" if quote == '"' else '"'
    for node in _plain_strings(revision.after, other) if quote else ():
        if quote and node.lineno in revision.changed_lines and text_of(node) not in revision.before.text:
            yield Edit(revision.path, *span(node), text_of(node).replace(other, quote))


def _joined(revision: Revision, limit: int) -> Iterator[Edit]:
    """Brackets around one changed line, which now fits beside them."""
    module = revision.after
    for number in revision.changed_lines:
        rows = module.lines[max(number - 2, 0) : number + 1]
        if len(rows) < 3 or "#" in "".join(rows) or rows[1].endswith(","):
            continue
        head, body, tail = rows[0], rows[1].strip(), rows[2].lstrip()
        if head[-1:] + tail[:1] not in ("()", "[]", "{}") or not _is_code(module, number):
            continue
        is_redundant = re.search(r"( = |return )\($", head) and tail == ")" and _is_one_value(module, number)
        line = head[:-1] + body if is_redundant else head + body + tail
        if len(line) <= limit:
            yield Edit(module.path, module.line_start(number - 1), module.line_start(number + 1) + len(rows[2]), line)


def _is_code(module: Module, number: int) -> bool:
    strings = (*module.nodes(ast.Constant), *module.nodes(ast.JoinedStr))
    return not any(node.lineno < last_line(node) and node.lineno <= number <= last_line(node) for node in strings)


def _is_one_value(module: Module, number: int) -> bool:
    statements: list[Any] = [*module.nodes(ast.Assign), *module.nodes(ast.AnnAssign), *module.nodes(ast.Return)]
    values = (statement.value for statement in statements if statement.lineno == number - 1 and statement.value)
    return any(value.lineno == number and not isinstance(value, ast.NamedExpr | ast.Yield) for value in values)


def _too_long(revision: Revision, limit: int) -> Iterator[str]:
    """Where no tool sets a limit, a line that was over it before reads no better for a break, until it grows much."""
    is_strict = revision.style.line_limit is not None
    for number, replaced in revision.changed_lines.items() if is_strict or revision.before.text else ():
        line = revision.after.lines[number - 1]
        if len(line) <= limit or _DIRECTIVE.search(line):
            continue
        moved = (old for old in revision.before.lines if old.strip() == line.strip())
        longest = max(map(len, (*replaced, *moved)), default=0)
        if longest <= limit or is_formatted(revision) or len(line) > longest + (0 if is_strict else _MUCH_LONGER):
            yield line


class _Breaker:
    def __init__(self, revision: Revision, limit: int) -> None:
        self._module = revision.after
        self._limit = limit
        self._step = self._module.fact(indent_step)
        self._is_formatted = is_formatted(revision)
        formatter = revision.style.formatter
        self._has_magic_comma = formatter is None or formatter.has_magic_comma

    def edits(self, numbers: list[int]) -> Iterator[Edit]:
        around: defaultdict[int, list[Any]] = defaultdict(list)
        for kind in (*_LISTS, *_COMPREHENSIONS):
            for node in self._module.nodes(kind):
                for number in {item.lineno for item in _items(node)}.intersection(numbers):
                    around[number] += [] if _is_in_f_string(node) else [node]
        for number in numbers:
            if edit := self._broken(number, around[number]):
                yield edit

    def _broken(self, number: int, candidates: list[Any]) -> Edit | None:
        """The outermost brackets whose items share the line with each other or with the bracket."""
        line = self._module.lines[number - 1]
        if not self._is_formatted and len(re.sub(r"\s+# [^'\"]*$", "", line)) <= self._limit:
            return None
        if edit := self._split_at_operators(number):
            return edit
        for node in sorted(candidates, key=lambda node: span(node)[0] - span(node)[1]):
            opening = last_line(node.func) if isinstance(node, ast.Call) else node.lineno
            on_line = [item for item in _items(node) if item.lineno == number]
            if (opening == number or len(on_line) > 1) and (edit := self._opened(node)):
                return edit
        return self._parenthesized(number) if self._is_formatted else None

    def _split_at_operators(self, number: int) -> Edit | None:
        """An operation that has the line to itself, or is a statement's value and has several operators."""
        module, line = self._module, self._module.lines[number - 1]
        chains = (node for kind in _CHAINS for node in module.nodes(kind) if node.lineno == number == last_line(node))
        node = max(chains, key=lambda node: len(text_of(node)), default=None)
        if node is None or _is_in_f_string(node):
            return None
        rows, indent, outer = _operands(node), leading_space(line), parent(node)
        start, end = span(node)
        if statement_of(node).lineno < number and not module.lines[number - 2].endswith("\\"):
            lead = module.text[module.line_start(number) : start]
            is_alone = re.fullmatch(r"\s*(\w+=)?", lead) and line.rstrip(",").endswith(text_of(node))
            return Edit(module.path, start, end, f"\n{indent}".join(rows)) if is_alone and self._is_formatted else None
        is_value = isinstance(outer, ast.Assign | ast.AnnAssign | ast.Return | ast.If | ast.While)
        if not is_value or module.text[start - 1] == "(" or (len(rows) < 3 and text_of(node).endswith((")", "]", "}"))):
            return None
        inner = indent + self._step
        rows = [text_of(node)] if len(inner + text_of(node)) <= self._limit else rows
        return Edit(module.path, start, end, "(" + "".join(f"\n{inner}{row}" for row in rows) + f"\n{indent})")

    def _opened(self, node: Any) -> Edit | None:
        module, indent, items = self._module, line_indent(node), _items(node)
        inner = indent + self._step
        start, end = (span(node)[0], extent(node.body[0])[0]) if isinstance(node, Function) else span(node)
        text = module.text[start:end]
        is_hopeless = (
            len(items) == 1
            and isinstance(getattr(items[0], "value", None), str)
            and len(inner + text_of(items[0])) > self._limit
        )
        if (is_hopeless and not self._is_formatted) or (
            isinstance(parent(node), ast.Subscript) and isinstance(node, ast.Tuple)
        ):
            return None
        if isinstance(node, _COMPREHENSIONS):
            if "\n" in text:
                return None
            rows = [text[1:-1]] if len(inner + text[1:-1]) <= self._limit else _clauses(node)
            return Edit(
                module.path, start, end, text[0] + "".join(f"\n{inner}{row}" for row in rows) + f"\n{indent}{text[-1]}"
            )
        if isinstance(node, ast.Tuple) and isinstance(node.ctx, ast.Store):
            return None
        if isinstance(node, ast.Call) and [type(item) for item in items] == [ast.GeneratorExp]:
            return None
        try:
            brackets = Brackets.of_parameters(text) if isinstance(node, Function) else Brackets.of_expression(text)
        except (ValueError, RecursionError, cst.ParserSyntaxError):
            return None
        row = ", ".join(brackets.items)
        if not self._has_magic_comma and "\n" not in row and "#" not in text and len(inner + row) <= self._limit:
            return Edit(module.path, start, end, f"{brackets.head}\n{inner}{row}\n{indent}{brackets.tail}")
        brackets.put_one_per_line(indent, self._step)
        return Edit(module.path, start, end, str(brackets)) if str(brackets) != text else None

    def _parenthesized(self, number: int) -> Edit | None:
        """A value without brackets gets a line of its own, if it fits there."""
        statements: list[Any] = [*self._module.nodes(ast.Assign), *self._module.nodes(ast.Return)]
        for statement in statements:
            if statement.lineno == number == last_line(statement) and (value := statement.value):
                indent = line_indent(statement)
                row = indent + self._step + text_of(value)
                if len(row) <= self._limit and span(value)[1] == span(statement)[1]:
                    return Edit(self._module.path, *span(value), f"(\n{row}\n{indent})")
        return None


def _items(node: Any) -> list[Any]:
    if isinstance(node, ast.Call):
        return [*node.args, *node.keywords]
    if isinstance(node, Function):
        return [one for one in ast.iter_child_nodes(node.args) if isinstance(one, ast.arg)]
    if isinstance(node, _COMPREHENSIONS):
        return [node.key if isinstance(node, ast.DictComp) else node.elt]
    return list(node.values if isinstance(node, ast.Dict) else node.elts)


def _operands(node: Any) -> list[str]:
    """Of an operation on one line, each but the first with the operator before it."""
    if isinstance(node, ast.BinOp):
        parts = [node.left, node.right]
        while (
            isinstance(parts[0], ast.BinOp)
            and type(parts[0].op) is type(node.op)
            and span(parts[0])[0] == span(node)[0]
        ):
            parts[:1] = parts[0].left, parts[0].right
    else:
        parts = node.values if isinstance(node, ast.BoolOp) else [node.body, node.test, node.orelse]
    start, text = span(node)[0], text_of(node)
    cuts = [len(text) - len(text[span(part)[1] - start :].lstrip(") ")) for part in parts[:-1]]
    return [text[left:right].strip() for left, right in zip([0, *cuts], [*cuts, None], strict=True)]


def _clauses(node: Any) -> list[str]:
    """Of a comprehension on one line: its result, and each `for` and `if`."""
    start, text = span(node)[0], text_of(node)
    parts = [
        (word, part)
        for loop in node.generators
        for word, part in [("for", loop.target), *(("if", test) for test in loop.ifs)]
    ]
    cuts = [
        list(re.finditer(rf"\b(async )?{word}\b", text[: span(part)[0] - start]))[-1].start() for word, part in parts
    ]
    return [text[left:right].strip() for left, right in zip([1, *cuts], [*cuts, -1], strict=True)]
