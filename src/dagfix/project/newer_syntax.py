"""Tells a file that needs a newer Python than dagfix runs on from one that is just broken."""

import ast
import sys
import warnings
from collections.abc import Iterator

import libcst as cst
from libcst import matchers


def python_needed(text: str) -> tuple[int, int] | None:
    """For a file that this Python cannot parse. libcst knows the grammar of later ones."""
    try:
        needed = max(_versions_of_features(cst.parse_module(text)), default=None)
    except (cst.ParserSyntaxError, cst.CSTValidationError, RecursionError):
        return None
    return needed if needed and needed > sys.version_info[:2] else None


def _versions_of_features(module: cst.Module) -> Iterator[tuple[int, int]]:
    for node in matchers.findall(module, matchers.MatchIfTrue(lambda _: True)):
        if isinstance(node, cst.TryStar):
            yield 3, 11
        elif isinstance(node, cst.TypeAlias | cst.TypeParam):
            yield (3, 13) if getattr(node, "default", None) else (3, 12)
        elif isinstance(node, cst.FormattedString) and _has_free_quoting(module.code_for_node(node)):
            yield 3, 12
        elif type(node).__name__ == "TemplatedString":
            yield 3, 14


def _has_free_quoting(f_string: str) -> bool:
    """Its fields hold its own quote, a backslash, a comment or a line break."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ast.parse(f_string)
    except SyntaxError as error:
        return "unicode error" not in error.msg
    return False
