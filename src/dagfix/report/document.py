"""The report as JSON. Keys may be added; `schema` goes up if one changes its meaning."""

import json
from dataclasses import asdict
from typing import Any

from dagfix.evidence.results import ChangeVerdict, Conditions, Estimate, Evidence, FileEvidence, Measurement, Parse
from dagfix.report.figures import Pass, floor_of_pass
from dagfix.report.findings import finding_json
from dagfix.report.remaining import Sink, worth_a_look
from dagfix.report.run import Run

Json = dict[str, Any]


def as_json(run: Run) -> str:
    return measurement_json(run.measurement) if run.measurement else _dumps(_of_run(run))


def measurement_json(measurement: Measurement) -> str:
    """Also what `measure --format json` prints."""
    timed = sum(file.seconds is not None for file in measurement.files)
    total = {
        "files": timed,
        "seconds": measurement.total_seconds if timed else None,
        "floor_s": floor_of_pass(measurement) if timed else None,
        "cpu_hours_per_day": measurement.conditions.cpu_hours_per_day(measurement.total_cpu_seconds) if timed else None,
        "fixed_s": measurement.fixed_seconds,
    } | (_with_fixed(measurement.conditions, Pass.of(measurement)) if timed else {})
    files = [
        {"path": file.path, "seconds": file.seconds, "previous_s": file.previous_seconds, "verdict": file.verdict}
        | {"skipped": file.skipped, **_parse(file.parse)}
        for file in measurement.files
    ]
    conditions = _conditions(measurement.conditions)
    return _dumps({"total": total, "files": files, "previous_run": measurement.previous_run, "conditions": conditions})


def _of_run(run: Run) -> Json:
    evidence = run.evidence
    proved, found = run.proved_of_found
    return {
        "command": run.command,
        "complete": run.is_complete if run.upgrade else None,
        "proved": proved,
        "found": found,
        "total": _total(evidence),
        "files": [_file(file) for file in run.files or _never_loaded(run)],
        "no_evidence_because": None if evidence else run.no_evidence_because or None,
        "written": run.written and bool(run.applied),
        "changes": [
            finding_json(run.layout, finding)
            | {"effect": change.effect or None, "proof": run.proof_of(finding)}
            | _verdict(run.verdict_on(finding))
            for finding, change in zip(run.applied, run.changes, strict=True)
        ],
        "held_back": [finding_json(run.layout, verdict.finding) | _verdict(verdict) for verdict in run.held_back],
        "rejected": [
            finding_json(run.layout, rejection.finding) | {"reason": rejection.reason}
            for rejection in (evidence.rejected if evidence else ())
        ],
        "left": [finding_json(run.layout, finding) for finding in run.waiting],
        "remaining": [_sink(sink) for sink in worth_a_look(run.parses.items())],
        "interrupted": bool(evidence and evidence.interrupted),
        "renames": [move._asdict() for move in run.moves],
        "slots_freed": run.slots_freed,
        "conditions": _conditions(evidence.conditions) if evidence else None,
    }


def _sink(sink: Sink) -> Json:
    return {**asdict(sink), "next_step": sink.next_step}


def _verdict(verdict: ChangeVerdict | None) -> Json:
    doubt = verdict.doubt if verdict else None
    return {"cause": doubt and str(doubt), "cure": doubt and doubt.cure, "dag_files": verdict.files if verdict else ()}


def _never_loaded(run: Run) -> list[FileEvidence]:
    because = run.no_evidence_because
    return [
        FileEvidence(path, None, None, unproved_because=because, unmeasured_because=because) for path in run.unloaded
    ]


def _total(evidence: Evidence | None) -> Json:
    if evidence is None or (total := evidence.total) is None:
        return {
            "before_s": None,
            "after_s": None,
            "floor_s": None,
            "fixed_s": None,
            "verdict": "unmeasured",
            "files": 0,
        }
    return {
        "before_s": total.before_seconds,
        "after_s": total.after_seconds,
        "floor_s": floor_of_pass(evidence),
        "verdict": total.verdict,
        "files": total.files,
        "change": _estimate(total.change),
        "before_cpu_hours_per_day": evidence.conditions.cpu_hours_per_day(total.before_cpu_seconds),
        "after_cpu_hours_per_day": evidence.conditions.cpu_hours_per_day(total.after_cpu_seconds),
        "fixed_s": evidence.fixed_seconds,
        **_with_fixed(evidence.conditions, Pass.of(evidence, "before"), "before_"),
        **_with_fixed(evidence.conditions, Pass.of(evidence), "after_"),
    }


def _with_fixed(conditions: Conditions, whole: Pass, prefix: str = "") -> Json:
    cost = conditions.lookup_seconds
    return {
        f"{prefix}with_fixed_s": whole.seconds,
        f"{prefix}cpu_hours_per_day_with_fixed": conditions.cpu_hours_per_day(whole.cpu_seconds),
        f"{prefix}lookups_s": None if cost is None else whole.lookups * cost,
    }


def _file(file: FileEvidence) -> Json:
    return {
        "path": file.path,
        "before_s": file.before_seconds,
        "after_s": file.after_seconds,
        "verdict": file.verdict,
        "proof": file.proof,
        "change": _estimate(file.change),
        "differences": [asdict(difference) for difference in file.differences],
        "unproved_because": file.unproved_because or None,
        "cure": file.cure or None,
        "failed_side": file.failed_side,
        "has_dags": file.has_dags if file.proof == "same" else None,
        "unmeasured_because": file.unmeasured_because or None,
        "unchecked": file.unchecked,
        "unsteady": [asdict(each) for each in file.unsteady],
        "edited_functions": file.edited_functions,
        "before": file.before and _parse(file.before),
        "after": file.after and _parse(file.after),
    }


def _parse(parse: Parse) -> Json:
    return {
        "warm": _estimate(parse.warm),
        "cold_s": parse.cold_seconds,
        "cpu_s": parse.cpu_seconds,
        "variable_lookups": parse.variable_lookups,
        "connection_lookups": parse.connection_lookups,
        "costs": [asdict(cost) for cost in parse.costs],
        "network": [asdict(attempt) for attempt in parse.network],
        "dags": [asdict(dag) for dag in parse.dags],
        "failure": parse.failure and asdict(parse.failure),
    }


def _estimate(estimate: Estimate | None) -> Json | None:
    return asdict(estimate) if estimate else None


def _conditions(conditions: Conditions) -> Json:
    return {name: value for name, value in asdict(conditions).items() if name != "python"}


def _dumps(document: Json) -> str:
    return json.dumps({"schema": 1, **document}, indent=2)
