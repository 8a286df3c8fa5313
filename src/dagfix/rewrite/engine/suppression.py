"""`# dagfix: ignore[codemod]` for a line, and `# dagfix: ignore-file[codemod]` for a file."""

import io
import re
import tokenize
from bisect import bisect_left
from collections import defaultdict
from pathlib import Path

from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import first_line, is_docstring
from dagfix.rewrite.engine.change import Edit

_DIRECTIVE = re.compile(r"#\s*dagfix:\s*ignore(?P<file>-file)?(?![\w-])(?:\[(?P<names>[^\]]*)\])?")
_WHOLE_FILE = 0
_ALL = "*"


def is_suppressed(project: Project, codemod: str, path: Path, line: int = _WHOLE_FILE) -> bool:
    module = project.modules.get(path)
    if module is None or not (directives := module.fact(_directives)):
        return False
    lines = (_WHOLE_FILE, line, _comment_line(module, line) if line else line)
    return any(not directives.get(number, set()).isdisjoint((codemod, _ALL)) for number in lines)


def suppressing_edit(module: Module, codemod: str, line: int) -> Edit:
    line = _comment_line(module, line)
    text = module.lines[line - 1]
    end = module.line_start(line) + len(text)
    return Edit(module.path, end, end, f"{'  ' if text.strip() else ''}# dagfix: ignore[{codemod}]")


def _tokens(module: Module) -> list[tokenize.TokenInfo]:
    return list(tokenize.generate_tokens(io.StringIO(module.text).readline))


def _comment_line(module: Module, line: int) -> int:
    """The first line from here on that can take a comment: one that ends in a string or a backslash cannot."""
    ends = module.fact(line_ends)
    index = bisect_left(ends, line)
    return ends[index] if index < len(ends) else line


def line_ends(module: Module) -> list[int]:
    return [token.start[0] for token in module.fact(_tokens) if token.type in (tokenize.NL, tokenize.NEWLINE)]


def _directives(module: Module) -> dict[int, set[str]]:
    if "dagfix:" not in module.text:
        return {}
    code = [statement for statement in module.tree.body if not is_docstring(statement)]
    first_code = first_line(code[0]) if code else len(module.lines) + 1
    found: defaultdict[int, set[str]] = defaultdict(set)
    for token in module.fact(_tokens):
        for match in _DIRECTIVE.finditer(token.string) if token.type == tokenize.COMMENT else ():
            line = token.start[0]
            is_alone = not token.line[: token.start[1]].strip()
            names = [name.strip() for name in match["names"].split(",")] if match["names"] else [_ALL]
            covered = _WHOLE_FILE if match["file"] or (is_alone and line < first_code) else line + is_alone
            found[covered].update(names)
    return found
