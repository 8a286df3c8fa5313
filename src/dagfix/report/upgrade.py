"""What `upgrade` says: between which versions it works, and all that remains, by cause."""

from collections import defaultdict
from collections.abc import Sequence

from rich.console import Console

from dagfix.project.layout import Layout
from dagfix.project.workspace import Workspace
from dagfix.report.text import say
from dagfix.rewrite.engine.outcome import Finding
from dagfix.words import counted


def print_route(console: Console, workspace: Workspace) -> None:
    assert workspace.upgrade and workspace.target
    versions = ("{}.{}".format(*version) for version in (workspace.upgrade.source, workspace.target))
    say(console, "From Airflow {} ({origin}) to {}.".format(*versions, origin=workspace.upgrade.origin), "dim")


def print_remaining(console: Console, layout: Layout, waiting: Sequence[Finding]) -> None:
    """Every place, however many there are: this is the list to work through."""
    for outcome, title in (("decision", "Needs a decision"), ("left", "Remains to be done by hand")):
        causes: defaultdict[str, list[Finding]] = defaultdict(list)
        for finding in waiting:
            causes[finding.reason or ""] += [finding] if finding.outcome == outcome else []
        if count := sum(map(len, causes.values())):
            say(console)
            say(console, f"{title}: {count:,}", "bold yellow")
        for cause, findings in sorted(causes.items(), key=lambda group: -len(group[1])):
            if findings:
                say(console)
                say(
                    console,
                    f"{cause[:1].upper()}{cause[1:]} ({counted(len(findings), 'place')})",
                    "bold",
                    lead="  ",
                    prose=True,
                )
                _print_cause(console, layout, findings)


def _print_cause(console: Console, layout: Layout, findings: Sequence[Finding]) -> None:
    alike: defaultdict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in findings:
        alike[finding.message, finding.detail].append(finding)
    for (message, cure), group in alike.items():
        say(console, f"{message}. {cure[:1].upper()}{cure[1:]}".strip(), lead="    ", prose=True)
        lines: defaultdict[str, dict[int, None]] = defaultdict(dict)
        for finding in group:
            lines[layout.relative(finding.path)][finding.line] = None
        for path, numbers in lines.items():
            say(console, f"{path}:{', '.join(map(str, numbers))}", "dim", lead="      ")
