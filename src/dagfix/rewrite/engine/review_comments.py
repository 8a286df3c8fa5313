"""Keeps the lines that need a person findable once a change is written: each gets a comment, which `check` lists."""

import re
import textwrap
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.project.airflowignore import passes_safe_mode
from dagfix.project.matching import line_map
from dagfix.project.source import Source
from dagfix.rewrite.engine.change import Review, Skip
from dagfix.rewrite.engine.outcome import Finding
from dagfix.rewrite.engine.suppression import is_suppressed, line_ends

_OPENING = "dagfix: review["
_COMMENT = re.compile(r"^[ \t]*# dagfix: review\[(\w+)\] (.*(?:\n[ \t]*#   .*)*)", re.MULTILINE)
_WIDTH = 79


def open_reviews(project: Project, codemod: str) -> Iterator[Skip]:
    """The comments that an earlier run wrote, and that nobody has removed yet."""
    for module in project.modules.values():
        for found in _COMMENT.finditer(module.text) if _OPENING in module.text else ():
            if found[1] == codemod:
                line = module.text.count("\n", 0, found.start()) + 1
                reason = re.sub(r"\n[ \t]*#   ", " ", found[2])
                title, cure = "Review a line that an earlier change affects", "remove the comment once that is settled"
                yield Skip(module.path, line, f"review {line}", title, reason, cure)


def with_review_comments(
    original: Project, final: Project, findings: Sequence[Finding]
) -> tuple[Mapping[Path, Source], tuple[Finding, ...]]:
    """The final sources with the comments of the applied changes, and the findings with their lines in those."""
    if not any(finding.applied and finding.review for finding in findings):
        return final.sources, tuple(findings)

    @cache
    def lines(path: Path) -> Callable[[int], int]:
        old, new = original.sources.get(path), final.sources.get(path)
        return line_map(old.text, new.text) if old and new else lambda line: line

    comments: defaultdict[Path, dict[tuple[int, str], None]] = defaultdict(dict)
    for finding in (finding for finding in findings if finding.applied):
        for review in finding.review:
            place, text = (review.path, review.line), review.reason
            if not _takes_comment(final, finding.codemod, review):
                place = finding.path, finding.line
                text = f"{final.layout.relative(review.path)}: {text}"
            if module := final.modules.get(place[0]):
                line = _line_that_starts_free(module, lines(place[0])(place[1]))
                comments[module.path][line, _comment(module, line, finding.codemod, text)] = None

    def written(review: Review) -> Review:
        line = lines(review.path)(review.line)
        return review._replace(line=line + sum(text.count("\n") for at, text in comments[review.path] if at <= line))

    sources = dict(final.sources)
    for path, inserted in comments.items():
        parts = [line + "\n" for line in sources[path].text.split("\n")]
        for line, text in reversed(inserted):
            parts[line - 1] = text + parts[line - 1]
        sources[path] = sources[path].with_text("".join(parts)[:-1])
    return sources, tuple(replace(one, review_as_written=tuple(map(written, one.review))) for one in findings)


def _takes_comment(project: Project, codemod: str, review: Review) -> bool:
    """Its words must not be what makes Airflow parse the file."""
    module = project.modules.get(review.path)
    if module is None or not project.may_change(review.path) or is_suppressed(project, codemod, review.path):
        return False
    commented = module.text + _OPENING + review.reason
    return passes_safe_mode(module.text, project.target) == passes_safe_mode(commented, project.target)


def _line_that_starts_free(module: Module, line: int) -> int:
    """The nearest from here up that is not inside a string, behind a backslash or under a suppression comment."""
    ends = module.fact(line_ends)
    before = bisect_left(ends, min(line, len(module.lines)))
    line = ends[before - 1] + 1 if before else 1
    return line - (line > 1 and module.lines[line - 2].lstrip().startswith("# dagfix: ignore"))


def _comment(module: Module, line: int, codemod: str, text: str) -> str:
    code = module.lines[line - 1]
    indent = code[: len(code) - len(code.lstrip())]
    first, others = f"{indent}# {_OPENING}{codemod}] ", f"{indent}#   "
    width = max(_WIDTH, len(first) + 20)
    lines = textwrap.wrap(
        text, width, initial_indent=first, subsequent_indent=others, break_long_words=False, break_on_hyphens=False
    )
    return "".join(line + "\n" for line in lines)
