"""What `check` prints: a line for each finding, JSON, or GitHub's workflow commands."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from dagfix.project.layout import Layout
from dagfix.project.source import Unreadable
from dagfix.report.text import say, visible
from dagfix.rewrite.engine.outcome import Finding
from dagfix.rewrite.engine.saving import Saving

LABELS = {"fixed": "fixable", "decision": "needs a decision", "left": "left"}
STYLES = {"fixed": "green", "decision": "yellow", "left": "dim"}


def in_order(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (finding.path, finding.line, finding.column, finding.codemod))


def explanation(finding: Finding) -> str:
    """Why it is not simply fixed."""
    parts = [part for part in (finding.reason, finding.detail) if part]
    return ": ".join([part.rstrip(".") for part in parts[:-1]] + parts[-1:])


def full_message(finding: Finding) -> str:
    if finding.outcome == "fixed":
        return finding.message
    return f"{finding.message.rstrip('.')}. {LABELS[finding.outcome].capitalize()}: {explanation(finding)}"


def in_repository(layout: Layout, path: Path) -> str:
    """GitHub wants paths from the top of the repository, which in a monorepo lies above the project."""
    top = next((folder for folder in (layout.root, *layout.root.parents) if (folder / ".git").exists()), layout.root)
    return path.relative_to(top).as_posix()


def _costliest_first(findings: Sequence[Finding]) -> Iterator[tuple[Finding, bool]]:
    """Those with one explanation stand together, and only the last of them gives it."""
    groups: dict[object, list[Finding]] = {}
    for number, finding in enumerate(sorted(in_order(findings), key=lambda finding: -finding.worth)):
        stands_alone = finding.review or not explanation(finding)
        groups.setdefault(number if stands_alone else (finding.outcome, explanation(finding)), []).append(finding)
    for group in groups.values():
        yield from ((finding, finding is group[-1]) for finding in group)


def print_findings(console: Console, layout: Layout, findings: Sequence[Finding]) -> None:
    here = Path.cwd()
    # From the working folder, so that editors and terminals can follow the path.
    base = here if here.is_relative_to(layout.root) or layout.root.is_relative_to(here) else layout.root
    for finding, is_last in _costliest_first(findings):
        head = [
            (f"{visible(os.path.relpath(finding.path, base))}:{finding.line}:{finding.column}:", "bold"),
            (f" {finding.codemod}", "cyan"),
            (f" [{LABELS[finding.outcome]}]", STYLES[finding.outcome]),
        ]
        line = "".join(text for text, _ in head) + f" {visible(finding.message)}"
        reviews = [f"{os.path.relpath(path, base)}:{number}: {reason}" for reason, path, number in finding.review]
        # A decision's caveat only sums up its lines.
        said = [explanation(finding)] * (is_last and (finding.outcome == "left" or not reviews)) + reviews
        if not console.is_terminal:
            # Past rich, which would take longer over thousands of lines than the analysis did.
            print(line + "".join(f"\n    {visible(why)}" for why in said if why), file=console.file)
            continue
        fits = len(line) <= console.width
        console.print(Text.assemble(*head, f" {visible(finding.message)}" if fits else ""), soft_wrap=True)
        if not fits:
            say(console, finding.message, lead="    ")
        for why in filter(None, said):
            say(console, why, "dim", lead="    ")


def finding_json(layout: Layout, finding: Finding) -> dict[str, object]:
    return {
        "codemod": finding.codemod,
        "path": layout.relative(finding.path),
        "line": finding.line,
        "column": finding.column,
        "outcome": finding.outcome,
        "message": finding.message,
        "reason": finding.reason,
        "detail": finding.detail or None,
        "declined": finding.is_declined,
        "saves": _saving_json(finding.change.saves if finding.change else None),
        "review": [
            {"reason": reason, "path": layout.relative(path), "line": line} for reason, path, line in finding.review
        ],
    }


def _saving_json(saving: Saving | None) -> dict[str, object] | None:
    if saving is None:
        return None
    return {"files": saving.files, "warm_s": saving.warm, "cold_s": saving.cold, "lookups": saving.lookups}


def as_json(layout: Layout, findings: Sequence[Finding], unreadable: Sequence[Unreadable]) -> str:
    document = {
        "schema": 1,
        "findings": [finding_json(layout, finding) for finding in in_order(findings)],
        "unreadable": [{"path": layout.relative(f.path), "line": f.line, "cause": f.cause} for f in unreadable],
    }
    return json.dumps(document, indent=2)


def as_github(layout: Layout, findings: Sequence[Finding], unreadable: Sequence[Unreadable]) -> Iterator[str]:
    def command(level: str, path: Path, line: int, column: int, title: str, message: str) -> str:
        where = f"file={_property(in_repository(layout, path))},line={line},col={column},title={_property(title)}"
        return f"::{level} {where}::{_data(message)}"

    for file in unreadable:
        yield command("error", file.path, file.line, 1, "dagfix skipped this file", file.cause)
    # GitHub shows only the first few annotations of each level, so what can be fixed has a level to itself.
    for finding in in_order(findings):
        level = "warning" if finding.applied else "notice"
        title = f"dagfix {finding.codemod}"
        yield command(level, finding.path, finding.line, finding.column, title, full_message(finding))
        for reason, path, line in finding.review:
            yield command("notice", path, line, 1, title, f"{finding.message}: {reason}")


def _data(text: str) -> str:
    return visible(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
