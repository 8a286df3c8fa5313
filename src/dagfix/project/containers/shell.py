"""The part of the shell's language that Dockerfiles and compose files share."""

import re
import shlex
from collections.abc import Iterator, Mapping
from itertools import groupby

UNKNOWN = "\0"
"""Stands in a text for a variable whose value only the machine that runs the container knows."""

_REFERENCE = re.compile(
    r"\$\$|\\\$|\$(?P<bare>[A-Za-z_]\w*)|\$\{(?P<name>\w+)(?:(?P<operator>:?-)(?P<default>(?:\$\{[^}]*\}|[^}])*)|[^}]*)\}"
)
_PIP = re.compile(r"(?:.*/)?pip[\d.]*")
_OPERATORS = ";&|()\n"


def expanded(text: str, values: Mapping[str, str]) -> str:
    def value_of(reference: re.Match[str]) -> str:
        name = reference["bare"] or reference["name"]
        if name is None:
            return "$"
        value = values.get(name, UNKNOWN)
        if reference["operator"]:
            is_unset = value == UNKNOWN or (not value and reference["operator"] == ":-")
            return expanded(reference["default"], values) if is_unset else value
        return value if reference[0] in (f"${name}", f"${{{name}}}") else UNKNOWN

    return _REFERENCE.sub(value_of, text)


def words(text: str) -> list[str]:
    """No words at all if a quote is left open."""
    try:
        return shlex.split(text)
    except ValueError:
        return []


def pip_arguments(script: str) -> Iterator[tuple[str, ...]]:
    """Of each `pip install`, `python -m pip install` and `uv pip install` or `sync` in the script."""
    lexer = shlex.shlex(script, posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        tokens = list(lexer)
    except ValueError:
        return
    for _, group in groupby(tokens, lambda token: not token.strip(_OPERATORS)):
        command = list(group)
        verb = next((index for index, word in enumerate(command) if word in ("install", "sync")), 0)
        if any(map(_PIP.fullmatch, command[:verb])):
            yield (*(["-r"] if command[verb] == "sync" else []), *command[verb + 1 :])
        elif "-c" in command[1:-1]:  # sh -c "..."
            yield from pip_arguments(command[command.index("-c") + 1])
