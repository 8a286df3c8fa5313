"""Findings as SARIF 2.1.0, with the properties that GitHub code scanning requires."""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from dagfix.project.layout import Layout
from dagfix.project.source import Unreadable
from dagfix.report.explain import summary_line
from dagfix.report.findings import full_message, in_order, in_repository
from dagfix.rewrite.engine.codemod import Codemod
from dagfix.rewrite.engine.outcome import Finding


def as_sarif(
    layout: Layout,
    findings: Sequence[Finding],
    unreadable: Sequence[Unreadable],
    codemods: Sequence[Codemod],
    version: str,
) -> str:
    names = [codemod.name for codemod in codemods]
    run = {
        "tool": {"driver": {"name": "dagfix", "version": version, "rules": [_rule(codemod) for codemod in codemods]}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(layout, finding, names.index(finding.codemod)) for finding in in_order(findings)],
        "invocations": [
            {
                "executionSuccessful": True,
                "toolExecutionNotifications": [
                    {
                        "level": "error",
                        "message": {"text": f"Skipped: {file.cause}"},
                        "locations": [_location(layout, file.path, file.line, 1)],
                    }
                    for file in unreadable
                ],
            }
        ],
    }
    document = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(document, indent=2)


def _rule(codemod: Codemod) -> dict[str, object]:
    return {
        "id": codemod.name,
        "name": codemod.name,
        "shortDescription": {"text": summary_line(codemod)},
        "fullDescription": {"text": summary_line(codemod)},
        "help": {"text": codemod.doc, "markdown": codemod.doc},
        "defaultConfiguration": {"level": "warning"},
        "properties": {"tags": ["performance", "airflow"]},
    }


def _result(layout: Layout, finding: Finding, rule_index: int) -> dict[str, object]:
    identity = f"{finding.codemod}\0{layout.relative(finding.path)}\0{finding.subject}"
    return {
        "ruleId": finding.codemod,
        "ruleIndex": rule_index,
        "level": "warning" if finding.applied else "note",
        "message": {"text": full_message(finding)},
        "locations": [_location(layout, finding.path, finding.line, finding.column)],
        "relatedLocations": [
            {"id": number, "message": {"text": reason}, **_location(layout, path, line, 1)}
            for number, (reason, path, line) in enumerate(finding.review)
        ],
        "partialFingerprints": {"dagfix/v1": hashlib.sha256(identity.encode(errors="replace")).hexdigest()},
        "properties": {"outcome": finding.outcome},
    }


def _location(layout: Layout, path: Path, line: int, column: int) -> dict[str, object]:
    return {
        "physicalLocation": {
            "artifactLocation": {"uri": quote(os.fsencode(in_repository(layout, path)))},
            "region": {"startLine": max(line, 1), "startColumn": max(column, 1)},
        }
    }
