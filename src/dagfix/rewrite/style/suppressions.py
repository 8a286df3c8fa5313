"""Silences what a linter would newly say and dagfix cannot avoid, for the rules that are on and no others."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import function_around, last_line, parent
from dagfix.project.style import Style
from dagfix.project.style.linters import CodeLinter
from dagfix.rewrite.edit.lines import leading_space, line_limit, replace_lines
from dagfix.rewrite.engine.change import Edit
from dagfix.rewrite.engine.suppression import line_ends
from dagfix.rewrite.imports.kept import SHORT_FORMS, kept_comment
from dagfix.rewrite.style.complaints import Complaint, Rule, added, new_complaints
from dagfix.rewrite.style.revision import Revision

_NOQA = re.compile(r"#\s*noqa(?::\s*(?P<codes>[A-Z]+[0-9]+(?:[,\s]+[A-Z]+[0-9]+)*))?", re.IGNORECASE)
_PYLINT = re.compile(r"#\s*pylint:\s*disable\s*=\s*(?P<codes>[\w-]+(?:\s*,\s*[\w-]+)*)")
_LONG_LINE = ("line-too-long", "C0301")


def with_plain_reasons(revision: Revision) -> Revision:
    """A kept import's comment gives only its reason, unless no linter is configured, and is short if it must be."""
    style, module = revision.style, revision.after
    limit = style.line_limit or revision.before.fact(line_limit)
    edits = []
    for number in revision.changed_lines:
        line = module.lines[number - 1]
        for reason, short in SHORT_FORMS.items():
            if kept_comment(reason) in line and (style.code_linters or style.pylint or style.formatter):
                fitting = reason if len(line) + len("  #") <= limit else short
                comment = f"# {fitting}" if style.code_linters or style.pylint else kept_comment(fitting)
                edits.append(replace_lines(module, number, number, [line.replace(kept_comment(reason), comment)], None))
    return revision.with_edits(edits)


def suppressed(revision: Revision, is_ruff_asked: bool) -> Revision:
    style = revision.style
    if not style.code_linters and not style.pylint:
        return revision
    codes: defaultdict[int, set[str]] = defaultdict(set)
    for complaint in new_complaints(revision):
        codes[complaint.line] |= _codes(revision, complaint.rule, is_ruff_asked)
    revision = with_noqa(revision, codes)
    return revision.with_edits(_pylint_edits(revision, new_complaints(revision))) if style.pylint else revision


def _codes(revision: Revision, rule: Rule, is_ruff_asked: bool) -> set[str]:
    style, text = revision.style, revision.after.text
    linters = (None if is_ruff_asked else style.ruff, rule.ruff, "ruff|flake8"), (style.flake8, rule.flake8, "flake8")
    return {code for linter, code, names in linters if linter and code and _is_on(linter, code, names, text)}


def _is_on(linter: CodeLinter, code: str, names: str, text: str) -> bool:
    off_in_file = re.search(rf"^#\s*({names}):\s*noqa(\s*$|:.*\b{code}\b)", text, re.MULTILINE)
    return linter.is_on(code) and not off_in_file


def _is_on_in_pylint(style: Style, rule: tuple[str, str], module: Module) -> bool:
    for_file = {word for line in module.lines if (found := _PYLINT.match(line)) for word in _listed(found)}
    is_off = "pylint: skip-file" in module.text or not for_file.isdisjoint({*rule, "all"})
    return style.pylint is not None and style.pylint.is_on(*rule) and not is_off


def with_long_lines_suppressed(revision: Revision, is_ruff_asked: bool) -> Revision:
    """Last, since suppressions make lines longer. ruff and pylint do not count their own."""
    style = revision.style
    if style.pylint and _is_on_in_pylint(style, _LONG_LINE, revision.after):
        long = _newly_long(revision, style.pylint.line_limit, r"\s*# pylint:.*")
        revision = _with_directive(
            revision, {number: {_LONG_LINE[0]} for number in long}, _PYLINT, "# pylint: disable=", ","
        )
    for linter, rule, uncounted in (
        (style.ruff, Rule("E501"), r"\s*# (noqa|pylint:|type:).*"),
        (style.flake8, Rule(flake8="E501"), "$"),
    ):
        if linter and (codes := _codes(revision, rule, is_ruff_asked)):
            revision = with_noqa(revision, dict.fromkeys(_newly_long(revision, linter.line_limit, uncounted), codes))
    return revision


def _newly_long(revision: Revision, limit: int, uncounted: str) -> list[int]:
    def long(module: Module) -> list[int]:
        counted = (
            (number, re.sub(uncounted, "", line)) for number, line in enumerate(module.lines, 1) if len(line) > limit
        )
        return [number for number, line in counted if len(line) > limit]

    def unsuppressed(module: Module) -> list[int]:
        return [number for number in long(module) if not re.search("E501|line-too-long", module.lines[number - 1])]

    changed = revision.changed_lines
    were_short = [
        number
        for number in long(revision.after)
        if number in changed and all(len(old) <= limit for old in changed[number])
    ]
    more = added(
        unsuppressed(revision.before), unsuppressed(revision.after), lambda _: 0, lambda number: number in changed
    )
    return [number for number in {*were_short, *more} if number in changed]


def with_noqa(revision: Revision, codes: Mapping[int, Collection[str]]) -> Revision:
    return _with_directive(revision, codes, _NOQA, "# noqa: ", ", ")


def _with_directive(
    revision: Revision, codes: Mapping[int, Collection[str]], pattern: re.Pattern[str], opening: str, comma: str
) -> Revision:
    by_line: defaultdict[int, set[str]] = defaultdict(set)
    for number, wanted in codes.items():
        # A line that ends inside a string cannot take a comment. Linters look at the string's last line.
        ends = revision.after.fact(line_ends)
        by_line[next((end for end in ends if end >= number), number)].update(wanted)
    edits = (_directive(revision.after, number, wanted, pattern, opening, comma) for number, wanted in by_line.items())
    return revision.with_edits(filter(None, edits))


def _directive(
    module: Module, number: int, wanted: set[str], pattern: re.Pattern[str], opening: str, comma: str
) -> Edit | None:
    line, start = module.lines[number - 1], module.line_start(number)
    if found := pattern.search(line):
        missing = sorted(wanted - _listed(found)) if found["codes"] else []
        end = start + found.end()
        return Edit(module.path, end, end, comma + comma.join(missing)) if missing else None
    if not wanted:
        return None
    reason = re.search(f"  # ({'|'.join((*SHORT_FORMS, *SHORT_FORMS.values()))})", line)
    end = start + (reason.start() if reason else len(line))
    return Edit(module.path, end, end, f"  {opening}{comma.join(sorted(wanted))}")


def _listed(directive: re.Match[str]) -> set[str]:
    return set(re.findall(r"[\w-]+", directive["codes"]))


def _pylint_edits(revision: Revision, complaints: list[Complaint]) -> Iterator[Edit]:
    """One comment above a function's first import speaks for the rest of it, and no formatter moves it."""
    module = revision.after
    inner = {one.lineno: (function, one) for one in module.import_statements if (function := function_around(one))}
    first: dict[tuple[ast.AST, ast.AST | None], int] = {}
    above: defaultdict[int, set[str]] = defaultdict(set)
    behind: defaultdict[int, set[str]] = defaultdict(set)
    for complaint in sorted(complaints, key=lambda one: one.line):
        rule = complaint.rule.pylint
        if not rule or not _is_on_in_pylint(revision.style, rule, module):
            continue
        if complaint.line not in inner:
            behind[complaint.line].add(rule[0])
            continue
        function, statement = inner[complaint.line]
        earlier = module.lines[function.lineno - 1 : statement.lineno - 1]
        covering = [earlier[0], *(line for line in earlier if line.lstrip().startswith("#"))] if earlier else []
        covering += module.lines[statement.lineno - 1 : last_line(statement)]
        if not any(_listed(found) & set(rule) for line in covering if (found := _PYLINT.search(line))):
            above[first.setdefault((function, parent(statement)), statement.lineno)].add(rule[0])
    for number, names in above.items():
        indent = leading_space(module.lines[number - 1])
        yield replace_lines(
            module, number, number - 1, [f"{indent}# pylint: disable={name}" for name in sorted(names)], None
        )
    for number, names in behind.items():
        if edit := _directive(module, number, names, _PYLINT, "# pylint: disable=", ","):
            yield edit
