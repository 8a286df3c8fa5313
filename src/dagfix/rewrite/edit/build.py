"""Builds the libcst nodes of new code. The editor gives them the file's quotes and indentation.

Where a function takes an expression, a `str` is a dotted name; `literal` makes a string.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from dagfix.rewrite.edit.lazy import cst
from dagfix.rewrite.edit.quotes import escaped, string_literal

Expression: TypeAlias = "cst.BaseExpression"
Operand: TypeAlias = "cst.BaseExpression | str"
Statement: TypeAlias = "cst.SimpleStatementLine | cst.BaseCompoundStatement | cst.EmptyLine"
Block: TypeAlias = "cst.BaseCompoundStatement"

_OPERATORS = {"+": "Add", "-": "Subtract", "*": "Multiply", ">>": "RightShift", "|": "BitOr"}


def name(dotted: Operand) -> Expression:
    if not isinstance(dotted, str):
        return dotted
    owner, _, last = dotted.rpartition(".")
    return attribute(owner, last) if owner else cst.Name(last)


def literal(value: object) -> Expression:
    """A string, a number, a boolean or None, or a list or dict of those."""
    if isinstance(value, str):
        return cst.SimpleString(string_literal(value, '"'))
    if isinstance(value, list):
        return sequence(*map(literal, value))
    if isinstance(value, dict):
        return dictionary((literal(key), literal(item)) for key, item in value.items())
    return cst.parse_expression(repr(value))


def f_string(*parts: str | Expression) -> Expression:
    """Each `str` is literal text. With nothing else, the result is a plain string."""
    text = "".join(part for part in parts if isinstance(part, str))
    if all(isinstance(part, str) for part in parts):
        return literal(text)
    quote = string_literal(text, '"')[0]
    contents = [
        cst.FormattedStringText(escaped(part, quote, "f"))
        if isinstance(part, str)
        else cst.FormattedStringExpression(part)
        for part in parts
    ]
    return cst.FormattedString(contents, "f" + quote, quote)  # type: ignore[arg-type]


def attribute(owner: Operand, member: str) -> Expression:
    return cst.Attribute(_tight(owner), cst.Name(member))


def subscript(owner: Operand, key: Operand) -> Expression:
    return cst.Subscript(_tight(owner), [cst.SubscriptElement(cst.Index(name(key)))])


def call(callee: Operand, /, *arguments: Operand | cst.Arg, **keywords: Operand) -> Expression:
    given = [one if isinstance(one, cst.Arg) else cst.Arg(name(one)) for one in arguments]
    return cst.Call(_tight(callee), [*given, *(keyword(key, value) for key, value in keywords.items())])


def keyword(key: str | None, value: Operand) -> cst.Arg:
    """`key=value`, or `**value`."""
    if key is None:
        return cst.Arg(_tight(value), star="**")
    no_space = cst.SimpleWhitespace("")
    return cst.Arg(name(value), cst.Name(key), cst.AssignEqual(no_space, no_space))


def dictionary(entries: Iterable[tuple[Expression | None, Operand]]) -> Expression:
    """An entry without a key is `**value`."""
    return cst.Dict(
        [cst.DictElement(key, name(value)) if key else cst.StarredDictElement(_tight(value)) for key, value in entries]
    )


def sequence(*elements: Operand) -> Expression:
    """A list."""
    return cst.List([cst.Element(name(element)) for element in elements])


def binary(left: Operand, operator: str, right: Operand) -> Expression:
    kind = getattr(cst, _OPERATORS[operator])
    is_chain = isinstance(left, cst.BinaryOperation) and isinstance(left.operator, kind)
    return cst.BinaryOperation(name(left) if is_chain else _tight(left), kind(), _tight(right))


def either(first: Operand, second: Operand) -> Expression:
    """`first or second`."""
    return cst.BooleanOperation(_tight(first), cst.Or(), _tight(second))


def template(source: str, /, **parts: Operand) -> Expression:
    """Any other expression, by libcst's templates: `template("{x} is None", x=node)`."""
    from libcst.helpers import parse_template_expression

    return parse_template_expression(source, **{key: _tight(part) for key, part in parts.items()})  # type: ignore[arg-type]


def expression(source: str) -> Expression:
    return cst.parse_expression(source)


def statement(value: Operand) -> Statement:
    return cst.SimpleStatementLine([cst.Expr(name(value))])


def assign(target: str, value: Operand, annotation: Operand | None = None) -> Statement:
    if annotation:
        return cst.SimpleStatementLine([cst.AnnAssign(cst.Name(target), cst.Annotation(name(annotation)), name(value))])
    return cst.SimpleStatementLine([cst.Assign([cst.AssignTarget(cst.Name(target))], name(value))])


def returns(value: Operand) -> Statement:
    return cst.SimpleStatementLine([cst.Return(name(value))])


def docstring(line: str) -> Statement:
    return statement(cst.SimpleString('"""' + escaped(line, '"""') + '"""'))


def comment(text: str) -> Statement:
    """A line of its own. `text` has its `#`."""
    return cst.EmptyLine(comment=cst.Comment(text))


def blank_line() -> Statement:
    return cst.EmptyLine(indent=False)


def with_comment(line: Statement, text: str) -> Statement:
    """A simple statement with a comment at its end, unless `text` is empty."""
    if not text:
        return line
    return line.with_changes(trailing_whitespace=cst.TrailingWhitespace(cst.SimpleWhitespace("  "), cst.Comment(text)))


def function(
    called: str,
    *body: Statement,
    parameters: Sequence[str] = (),
    decorators: Sequence[Operand] = (),
    annotation: Operand | None = None,
) -> Block:
    return cst.FunctionDef(
        cst.Name(called),
        cst.Parameters([cst.Param(cst.Name(parameter)) for parameter in parameters]),
        _suite(body),
        [cst.Decorator(name(decorator)) for decorator in decorators],
        cst.Annotation(name(annotation)) if annotation else None,
    )


def any_parameters(positional: str, keywords: str) -> cst.Parameters:
    """`*positional, **keywords`."""
    return cst.Parameters(star_arg=cst.Param(cst.Name(positional)), star_kwarg=cst.Param(cst.Name(keywords)))


def with_block(managers: Sequence[Operand], *body: Statement, as_name: str | None = None) -> Block:
    """`as_name` is the last manager's."""
    items = [cst.WithItem(name(manager)) for manager in managers]
    items[-1] = items[-1].with_changes(asname=cst.AsName(cst.Name(as_name)) if as_name else None)
    return cst.With(items, _suite(body))


def statements(source: str) -> Sequence[Statement]:
    """Of a fixed text, such as a helper function that dagfix ships."""
    return cst.parse_module(source).body


def _suite(body: Sequence[Statement]) -> cst.IndentedBlock:
    return cst.IndentedBlock(body)  # type: ignore[arg-type]  # a comment line prints as a statement does


def _tight(operand: Operand) -> Expression:
    """In parentheses, unless it binds tighter than any operator."""
    node = name(operand)
    is_loose = isinstance(
        node, cst.BinaryOperation | cst.BooleanOperation | cst.UnaryOperation | cst.Comparison | cst.IfExp | cst.Lambda
    )
    return node.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()]) if is_loose and not node.lpar else node
