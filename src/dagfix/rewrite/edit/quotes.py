"""Writes string literals in a file's own style."""

from dagfix.analysis.python.module import Module


def preferred_quote(module: Module) -> str:
    return "'" if module.text.count("='") + module.text.count("('") > _double_quoted(module.text) else '"'


def _double_quoted(text: str) -> int:
    return text.count('="') + text.count('("')


def string_literal(value: str, quote: str) -> str:
    """In the given quotes, unless the other kind spares an escape."""
    other = "'" if quote == '"' else '"'
    quote = other if quote in value and other not in value else quote
    body = "".join("\\" + letter if letter == quote else repr(letter)[1:-1] for letter in value)
    return quote + body + quote
