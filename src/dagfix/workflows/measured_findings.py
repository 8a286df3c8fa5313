"""Adds to a rewrite's findings what only a run on Airflow shows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from dagfix.analysis.project import Project
from dagfix.evidence.results import Evidence, Parse, Slowdown
from dagfix.project.matching import line_map
from dagfix.report.remaining import worth_a_look
from dagfix.rewrite.engine.outcome import Finding, Rewrite
from dagfix.words import duration


def with_costliest_lines(project: Project, rewrite: Rewrite, parses: Mapping[str, Parse]) -> Rewrite:
    """Those that no codemod has a finding for. `parses` are of the rewritten files, and findings of those on disk."""
    known = {(finding.path, finding.line) for finding in rewrite.findings if not finding.applied}
    added = []
    for sink in worth_a_look(parses.items()):
        assert sink.site
        path, line = project.layout.root / sink.site.path, sink.site.line
        if path in rewrite.changed and path in project.sources:
            line = line_map(rewrite.changed[path].text, project.sources[path].text)(line)
        if (path, line) not in known:
            message = f"`{sink.label}` takes {duration(sink.seconds)} of each parse pass"
            reason = "no codemod of this run fits this costly line"
            added.append(Finding("profile", path, line, 1, sink.label, "left", message, reason, sink.next_step))
    findings = sorted([*rewrite.findings, *added], key=lambda finding: (finding.path, finding.line, finding.column))
    return replace(rewrite, findings=tuple(findings))


def with_savings_to_scale(rewrite: Rewrite, project: Project, evidence: Evidence) -> Rewrite:
    """The profile's one load was slowed by the recording, and by the others beside it. The timing shows by how much."""
    timed = {project.layout.root / file.path: file.before_seconds for file in evidence.files if file.before_seconds}
    profiled = {path: parse.seconds for path, parse in project.costs.files.items() if path in timed}
    factor = min(sum(timed[path] for path in profiled) / (sum(profiled.values()) or 1), 1) if profiled else 1

    def scaled(finding: Finding) -> Finding:
        stake = finding.stake.times(factor) if finding.stake else None
        return replace(finding, stake=stake, change=finding.change and replace(finding.change, saves=stake))

    return replace(rewrite, findings=tuple(map(scaled, rewrite.findings)))


def with_slowdowns(rewrite: Rewrite, slowdowns: Sequence[Slowdown]) -> Rewrite:
    """A change that was dropped as slower is left, with that as its reason."""
    losses = {each.finding.id: each for each in slowdowns}

    def left(finding: Finding) -> Finding:
        detail = str(losses[finding.id])
        return replace(finding, outcome="left", reason="it made a parse pass slower", detail=detail, change=None)

    return replace(rewrite, findings=tuple(left(each) if each.id in losses else each for each in rewrite.findings))
