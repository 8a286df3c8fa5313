"""Reads what a deprecation says: its message, and what its code does with each argument."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from dagfix.catalog.moves import Argument

_SAYS_DEPRECATED = re.compile(r"deprecat|RemovedInAirflow", re.IGNORECASE)
_DOCUMENTED = re.compile(r"\s*(This \w+( has been| is)? deprecated|Deprecated\b)", re.IGNORECASE)


def warning_in(block: Iterable[ast.stmt]) -> str | None:
    """The message of a deprecation warning that the block always gives."""
    for statement in block:
        match statement:
            case ast.Expr(value=ast.Call(func=ast.Attribute(attr="warn") | ast.Name(id="warn")) as call):
                if _SAYS_DEPRECATED.search(ast.unparse(call)):
                    return _message(call)
    return None


def deprecation_of(definition: ast.AST) -> str | None:
    if not isinstance(definition, ast.ClassDef | ast.FunctionDef):
        return None
    for decorator in definition.decorator_list:
        if isinstance(decorator, ast.Call) and ast.unparse(decorator.func).endswith("deprecated"):
            return _message(decorator)
    function = definition if isinstance(definition, ast.FunctionDef) else constructor_of(definition)
    if function and (warning := warning_in(function.body)) is not None:
        return warning
    documented = ast.get_docstring(definition) or ""
    return " ".join(documented.partition("\n:")[0].split()) if _DOCUMENTED.match(documented) else None


def _message(call: ast.Call) -> str:
    parts = []
    for name, value in [
        *((None, given) for given in call.args),
        *((given.arg, given.value) for given in call.keywords),
    ]:
        if isinstance(value, ast.Constant) and isinstance(value.value, str):
            if name == "use_instead":
                parts.append(f"Use {value.value}.")
            elif name in (None, "reason", "message", "instructions"):
                parts.append(value.value)
    return " ".join(" ".join(parts).split())


def constructor_of(definition: ast.ClassDef) -> ast.FunctionDef | None:
    found = (each for each in reversed(definition.body) if isinstance(each, ast.FunctionDef))
    return next((each for each in found if each.name == "__init__"), None)


def parameters_of(function: ast.FunctionDef) -> dict[str, ast.expr | None]:
    """Without `self`, each with its default."""
    signature = function.args
    padding = [None] * (len(signature.args) - len(signature.defaults))
    pairs = zip(
        [*signature.args, *signature.kwonlyargs], [*padding, *signature.defaults, *signature.kw_defaults], strict=True
    )
    return {parameter.arg: default for parameter, default in pairs if parameter.arg != "self"}


def deprecated_arguments(constructor: ast.FunctionDef) -> Iterator[tuple[str, Argument]]:
    """Those that it warns about whenever they are given."""
    parameters = parameters_of(constructor)
    for branch in ast.walk(constructor):
        if not isinstance(branch, ast.If) or (message := warning_in(branch.body)) is None:
            continue
        name = _tested(branch.test)
        if name is None or name not in message:
            continue
        homes = {home for home, value in _assignments(constructor) if _keyword_read(value) == name} - {name}
        successors = [home for home in homes if home in parameters or home in message]
        if len(successors) == 1:
            yield name, Argument(renamed_to=successors[0])
        elif _is_ignored(name, constructor):
            yield name, Argument(has_no_effect=True)
        else:
            yield name, Argument(hint=message)


def _tested(test: ast.expr) -> str | None:
    """The argument of which a test asks only whether it is given."""
    match test:
        case ast.BoolOp(op=ast.And(), values=[first, ast.UnaryOp(op=ast.Not())]):
            return _tested(first)
        case ast.Compare(left=left, ops=[ast.IsNot()]):
            return _keyword_read(left)
        case ast.Compare(left=ast.Constant(value=str(name)), ops=[ast.In()], comparators=[ast.Name(id="kwargs")]):
            return name
    return _keyword_read(test)


def _keyword_read(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name) | ast.Subscript(value=ast.Name(id="kwargs"), slice=ast.Constant(value=str(name))):
            return name
        case ast.Call(func=ast.Attribute(value=ast.Name(id="kwargs")), args=[ast.Constant(value=str(name)), *_]):
            return name
        case ast.NamedExpr(value=value):
            return _keyword_read(value)
    return None


def _assignments(function: ast.FunctionDef) -> Iterator[tuple[str, ast.expr]]:
    """To a name, an attribute or a key of `kwargs`. Of `a or b`, each side."""
    for node in ast.walk(function):
        if isinstance(node, ast.Assign):
            target = node.targets[0]
            if home := target.attr if isinstance(target, ast.Attribute) else _keyword_read(target):
                values = node.value.values if isinstance(node.value, ast.BoolOp) else [node.value]
                yield from ((home, value) for value in values)


def _is_ignored(name: str, constructor: ast.FunctionDef) -> bool:
    idle = {
        id(part)
        for node in ast.walk(constructor)
        for part in (
            ast.walk(node.test)
            if isinstance(node, ast.If) and warning_in(node.body) is not None and not _acts(node, name)
            else [node.value]
            if isinstance(node, ast.Expr)
            else []
        )
    }
    reads = [node for node in ast.walk(constructor) if _keyword_read(node) == name]
    leaves_kwargs = name in parameters_of(constructor) or any(".pop(" in ast.unparse(read) for read in reads)
    return leaves_kwargs and all(id(read) in idle for read in reads)


def _acts(branch: ast.If, name: str) -> bool:
    return any(
        not isinstance(each, ast.Expr) or not (warning_in([each]) or _keyword_read(each.value) == name)
        for each in branch.body
    )


@dataclass
class Wrapping:
    """What the constructor of a deprecated subclass does before its base takes over."""

    arguments: dict[str, Argument] = field(default_factory=dict)
    presets: dict[str, str] = field(default_factory=dict)
    positional: tuple[str, ...] = ()
    is_readable: bool = True


def wrapping_of(definition: ast.ClassDef) -> Wrapping:
    constructor = constructor_of(definition)
    if constructor is None:
        return Wrapping()
    calls = [
        node
        for node in ast.walk(constructor)
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(".__init__")
    ]
    if len(calls) != 1:
        return Wrapping(is_readable=False)
    parameters = parameters_of(constructor)
    wrapping = Wrapping(positional=tuple(each.arg for each in constructor.args.args[1:]))
    handed = [(given.arg, given.value) for given in calls[0].keywords if given.arg]
    handed += [(given.id, given) for given in calls[0].args if isinstance(given, ast.Name) and given.id in parameters]
    handed += _put_in_kwargs(constructor)
    for keyword, value in handed:
        if isinstance(value, ast.Name) and value.id in parameters:
            if value.id != keyword:
                wrapping.arguments[value.id] = Argument(renamed_to=keyword)
            default = parameters.pop(value.id)
            if isinstance(default, ast.Constant) and default.value is not None:
                wrapping.presets[keyword] = repr(default.value)
        elif isinstance(value, ast.Constant):
            wrapping.presets[keyword] = repr(value.value)
        elif isinstance(value, ast.Dict):
            for key, held in zip(value.keys, value.values, strict=True):
                if isinstance(key, ast.Constant) and isinstance(held, ast.Name) and held.id in parameters:
                    wrapping.arguments[held.id] = Argument(renamed_to=keyword, key=str(key.value))
                    del parameters[held.id]
        else:
            wrapping.is_readable = False
    wrapping.arguments |= dict.fromkeys(parameters, Argument()) | dict(deprecated_arguments(constructor))
    return wrapping


def _put_in_kwargs(constructor: ast.FunctionDef) -> Iterator[tuple[str, ast.expr]]:
    for node in ast.walk(constructor):
        match node:
            case ast.Assign(targets=[ast.Subscript(value=ast.Name(id="kwargs"), slice=ast.Constant(value=str(key)))]):
                if node in constructor.body or isinstance(node.value, ast.Dict):
                    yield key, node.value
