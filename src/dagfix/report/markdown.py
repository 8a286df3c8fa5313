"""The report as Markdown for a pull request. The diffs are the pull request itself, and long lists are cut."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from dagfix.report import sections
from dagfix.report.advice import advice
from dagfix.report.figures import by_gain, change_in_words
from dagfix.report.headline import figures, headline
from dagfix.report.remaining import time_sinks
from dagfix.report.run import Run
from dagfix.report.text import visible
from dagfix.words import counted, duration, some

# GitHub refuses a comment of more than 65,536 characters.
_LONGEST = 60_000
_ROWS, _RENAMES, _GROUPS, _PLACES = 15, 50, 8, 3
_LONGEST_TEXT = 400
_CUT = "_Cut to fit a pull request. The HTML and JSON reports hold everything._"
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#!]|:(?=/|\w+:)|(?<=www)\.|^[-+](?= )|(?<=^\d)[.)](?= )")


def as_markdown(run: Run) -> str:
    kept: list[str] = []
    size = len(_CUT)
    for block in filter(None, _blocks(run)):
        size += len(block) + 2
        if size > _LONGEST:
            return "\n\n".join([*kept, _CUT])
        kept.append(block)
    return "\n\n".join(kept)


def _blocks(run: Run) -> Iterator[str]:
    claim, basis = headline(run)
    yield f"## {_text(claim)}"
    yield _text(basis)
    if run.compared:
        yield "{} compared with {}.".format(*map(_code, reversed(run.compared)))
    yield "\n".join(
        f"- **{found.label}: {_text(found.value)}.** {_text(found.note.rstrip('.'))}." for found in figures(run)
    )
    yield _files(run)
    yield _groups("Needs attention", [group for group in sections.proof_groups(run) if group.tag], tagged=False)
    if run.applied:
        proved = Counter(finding.codemod for finding in run.applied if run.proof_of(finding) == "same")
        made = Counter(finding.codemod for finding in run.applied)
        rows = [(_code(codemod), f"{count:,}", f"{proved[codemod]:,}") for codemod, count in made.items()]
        yield "### Changes\n\n" + _table(
            ("Codemod", "Made" if run.written else "Would make", "Proved"), rows, len(rows)
        )
    yield _groups("What is different now", sections.effects(run))
    if run.renames:
        rows_of_ids = [[_cell(name) for name in move] for move in run.id_table]
        table = _table(("Old DAG", "Old task", "New DAG", "New task"), rows_of_ids, _RENAMES, align="--")
        yield _folded(f"{counted(len(run.renames), 'task')} moved; history stays under the old ids", table)
    sinks = [
        (
            f"{_cell(sink.label)} {_cell(str(sink.site)) if sink.site else ''} {_text(sink.next_step)}".strip(),
            f"{sink.files:,}",
            duration(sink.seconds),
        )
        for sink in time_sinks(run.parses.items())
    ]
    yield _folded("Where the remaining time goes", _table(("Code", "Files", "Time"), sinks, _GROUPS))
    yield _folded(f"Left as it is: {len(run.waiting):,}", _groups("", sections.left(run)))
    if tips := advice(run):
        lines = (f"- {_text(tip.text)} {some([_code(item) for item in tip.items], _PLACES)}".rstrip() for tip in tips)
        yield "### Advice\n\n" + "\n".join(lines)
    if run.conditions:
        facts = [f"{name}: {text}." for name, text in sections.method(run.conditions)[:2]]
        yield " ".join(map(_text, [f"Made by dagfix {run.command}.", *facts, *sections.limits(run.conditions)]))


def _files(run: Run) -> str:
    if run.measurement:
        times = [(file.path, file.previous_seconds, file.seconds, str(file.verdict)) for file in run.measurement.files]
    else:
        times = [(file.path, file.before_seconds, file.after_seconds, file.verdict) for file in by_gain(run.files)]
    times = [(path, run.with_fixed(before), run.with_fixed(after), verdict) for path, before, after, verdict in times]
    rows = [
        (_cell(path), duration(before), duration(after), change_in_words(before, after, verdict))
        for path, before, after, verdict in times
        if after is not None
    ]
    return _table(("File", *(("Last run", "Now") if run.measurement else ("Before", "After")), "Change"), rows, _ROWS)


def _groups(title: str, groups: list[sections.Group], tagged: bool = True) -> str:
    lines = []
    for group in groups[:_GROUPS]:
        lead = f"{_code(group.tag)}: " if tagged else ""
        lines.append(
            f"- **{len(group.places):,}** {lead}{_text(group.title.rstrip('.'))}. {_text(group.note)}".rstrip()
        )
        lines += [f"  - {_code(place)} {_text(text)}".rstrip() for place, text in group.places[:_PLACES]]
        lines += [f"  - and {len(group.places) - _PLACES:,} more"] if len(group.places) > _PLACES else []
    if rest := groups[_GROUPS:]:
        lines.append(f"- and {sum(len(group.places) for group in rest):,} more, of {counted(len(rest), 'other kind')}")
    return "\n".join([f"### {title}\n", *lines] if title and lines else lines)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], limit: int, align: str = "--:") -> str:
    if not rows:
        return ""
    more = [[f"and {len(rows) - limit:,} more", *[""] * (len(header) - 1)]] if len(rows) > limit else []
    rule = ["---", *[f"-{align}"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *rows[:limit], *more))


def _folded(summary: str, body: str) -> str:
    return body and f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def _clipped(text: str) -> str:
    text = visible(text)
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"


def _text(text: str) -> str:
    """Neither markup nor a link. The zero-width space keeps `@task` from notifying a user of that name."""
    return _MARKUP.sub(r"\\\g<0>", _clipped(text)).replace("@", "@&#8203;")


def _code(text: str) -> str:
    text = _clipped(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if len(fence) > 1 else f"`{text}`"


def _cell(text: str) -> str:
    return _code(text).replace("|", "\\|")
