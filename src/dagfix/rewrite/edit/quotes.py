"""Writes string literals in a file's own style."""

from dagfix.analysis.python.module import Module


def preferred_quote(module: Module) -> str:
    return "'" if module.text.count("='") + module.text.count("('") > _double_quoted(module.text) else '"'


def _double_quoted(text: str) -> int:
    return text.count('="') + text.count('("')


def other_quote(quote: str) -> str:
    return "'" if quote[0] == '"' else '"'


def string_literal(value: str, quote: str) -> str:
    """In the given quotes, unless the other kind spares an escape."""
    quote = other_quote(quote) if quote in value and other_quote(quote) not in value else quote
    return quote + escaped(value, quote) + quote


def escaped(value: str, quote: str, prefix: str = "") -> str:
    """As it is written inside a literal that has these quotes and this prefix."""
    is_triple = len(quote) == 3
    # In triple quotes, only a run of quotes or one at either end could close the string.
    spared = "\n" + quote[0] * (quote[0] * 2 not in value and value == value.strip(quote[0])) if is_triple else ""
    body = "".join(
        letter if letter in spared else "\\" + letter if letter == quote[0] else repr(letter)[1:-1] for letter in value
    )
    return body.replace("{", "{{").replace("}", "}}") if "f" in prefix else body
