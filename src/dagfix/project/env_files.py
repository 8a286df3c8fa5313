"""Reads files of `KEY=value` lines. No message here may quote one: they hold secrets."""

import io
from pathlib import Path

from dagfix.errors import DagfixError
from dagfix.project.read_files import decoded


def read_env_file(path: Path) -> dict[str, str]:
    """`${NAME}` stands for an earlier line of the file, never for dagfix's own environment."""
    from dotenv.parser import parse_stream
    from dotenv.variables import parse_variables

    try:
        text = decoded(path.read_bytes())
    except OSError as error:
        raise DagfixError(f"{path} cannot be read: {error.strerror}") from None
    values: dict[str, str] = {}
    for key, value, (statement, line), is_malformed in parse_stream(io.StringIO(text, newline=None)):
        if is_malformed or "\0" in statement:
            blank_lines = statement.count("\n") - statement.lstrip().count("\n")
            raise DagfixError(f"{path}:{line + blank_lines}: expected KEY=value")
        if key is not None and value is not None:
            is_literal = statement.partition("=")[2].lstrip().startswith("'")
            values[key] = value if is_literal else "".join(part.resolve(values) for part in parse_variables(value))
    return values
