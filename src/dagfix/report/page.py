"""The report as one HTML file that needs no network."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

import jinja2
from markupsafe import Markup

from dagfix.evidence.results import FileEvidence, Parse
from dagfix.report import sections
from dagfix.report.advice import advice
from dagfix.report.diff import text_hunks
from dagfix.report.figures import Pass, by_gain, change_in_words, floor_with_fixed, interval, lookup_count, lookups
from dagfix.report.graph import draw
from dagfix.report.headline import figures, has_enough_timed, headline
from dagfix.report.remaining import time_sinks
from dagfix.report.run import Run
from dagfix.report.text import visible
from dagfix.rewrite.engine.outcome import Finding
from dagfix.words import counted, duration


@dataclass(frozen=True)
class Row:
    """One file in the chart. For `measure`, `before` is the last run."""

    path: str
    before: float | None
    after: float | None
    verdict: str
    change: str
    spread: str
    parse: Parse | None
    lookups: str
    proof: str = ""
    note: str = ""
    """Why it has no time."""


def as_html(run: Run) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("dagfix.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
    )
    environment.filters |= {
        "duration": duration,
        "counted": counted,
        "draw": draw,
        "lookup_count": lookup_count,
        "prose": _prose,
    }
    changes = defaultdict(list)
    for finding in run.applied:
        changes[finding.codemod].append(finding)
    result = run.evidence or run.measurement
    return environment.get_template("page.html").render(
        run=run,
        date=datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
        headline=headline(run),
        figures=figures(run),
        totals=_totals(run) if has_enough_timed(run) else {},
        has_times=bool(_totals(run)),
        unproved=sections.unproved_files(run),
        rows=_rows(run),
        floor=run.with_fixed(result.floor.seconds) if result and result.floor else None,
        sinks=time_sinks(run.parses.items()),
        changes=changes,
        diffs=lambda finding: _diffs(run, finding),
        sections=sections,
        advice=advice(run),
    )


def _prose(text: str) -> Markup:
    """What stands in backticks is shown as code."""
    parts = re.split(r"`([^`]+)`", visible(text))
    return Markup("").join(Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in enumerate(parts))


def _totals(run: Run) -> dict[str, float]:
    if run.evidence and run.evidence.total:
        before, after = Pass.of(run.evidence, "before"), Pass.of(run.evidence)
        return {"Before": before.seconds, "After": after.seconds, "Floor": floor_with_fixed(run.evidence)}
    if run.measurement and run.measurement.floor and run.measurement.total_seconds:
        return {"Now": Pass.of(run.measurement).seconds, "Floor": floor_with_fixed(run.measurement)}
    return {}


def _rows(run: Run) -> list[Row]:
    if run.measurement:
        return [
            Row(
                file.path,
                run.with_fixed(file.previous_seconds),
                run.with_fixed(file.seconds),
                file.verdict,
                "skipped"
                if file.skipped
                else change_in_words(run.with_fixed(file.previous_seconds), run.with_fixed(file.seconds), file.verdict),
                f"95% interval of this run: {interval(file.parse.warm)}" if file.parse.warm else "",
                file.parse,
                str(lookup_count(file.parse) or ""),
                note=f"It does not load: {file.parse.failure.cause}" if file.parse.failure else "",
            )
            for file in run.measurement.files
        ]
    doubted = {row.path for row in sections.unproved_files(run)}
    return [
        Row(
            file.path,
            run.with_fixed(file.before_seconds),
            run.with_fixed(file.after_seconds),
            file.verdict,
            change_in_words(run.with_fixed(file.before_seconds), run.with_fixed(file.after_seconds), file.verdict),
            f"95% interval: {interval(file.change)}" if file.change else file.unmeasured_because,
            file.after,
            lookups([file]),
            "unproved" if file.path in doubted and file.proof == "same" else "helper" if file.is_helper else file.proof,
            _why_no_time(file),
        )
        for file in by_gain(run.files)
    ]


def _why_no_time(file: FileEvidence) -> str:
    if file.after is None:
        return "Airflow no longer parses this file."
    return f"Not timed: {file.unmeasured_because}." if file.unmeasured_because else ""


def _diffs(run: Run, finding: Finding) -> list[tuple[str, list[str]]]:
    versions = finding.preview() if finding.preview else []
    return [(run.layout.relative(after.path), text_hunks(before, after)) for before, after in versions]
