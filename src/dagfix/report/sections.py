"""The lists of a report, grouped and ordered once for every format."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from dagfix.evidence.results import Conditions, Evidence, Parse, Site
from dagfix.report.run import Run
from dagfix.report.verdicts import what_is_doubted
from dagfix.rewrite.engine.outcome import Finding
from dagfix.words import counted, some

Parses = Iterable[tuple[str, Parse]]

EDITED_NOTE = "The names that they use were checked, but they were not run."
UNSTEADY = "Differs between two loads of the same code"
_SIDES = {"before": " (before only)", "after": " (afterwards only)", "both": " (before and afterwards)"}
_JINJA = "Jinja inside a Variable's value is no longer rendered"
_JINJA_CHECK = "This is checked for the values that an export holds."


@dataclass
class Group:
    """Places that have something in common."""

    title: str
    note: str = ""
    tag: str = ""
    places: list[tuple[str, str]] = field(default_factory=list)
    """Each with what there is to say of it."""


def loads_of(evidence: Evidence) -> list[tuple[str, Parse]]:
    """Each file's latest parse, unless only the earlier one failed."""
    sides = ((file.path, [parse for parse in (file.after, file.before) if parse]) for file in evidence.files)
    return [(path, next((parse for parse in parses if parse.failure), parses[0])) for path, parses in sides if parses]


def failures(parses: Parses, evidence: Evidence | None = None) -> list[Group]:
    """With `evidence`, each says which side failed."""
    sides = {file.path: _SIDES[file.failed_side] for file in evidence.files if file.failed_side} if evidence else {}
    found = ((path, parse.failure) for path, parse in parses if parse.failure)
    return _grouped(
        (failure.cause + sides.get(path, ""), failure.cure, "", *_failed_at(path, failure.site))
        for path, failure in found
    )


def _failed_at(path: str, site: Site | None) -> tuple[str, str]:
    return (str(site or path), "") if site is None or site.path == path else (path, f"at {site}")


def network_attempts(parses: Parses) -> list[tuple[str, str]]:
    attempts = ((str(attempt.site or path), attempt.call) for path, parse in parses for attempt in parse.network)
    return list(dict.fromkeys(attempts))


def differences(evidence: Evidence, *, intended: bool) -> list[tuple[str, str]]:
    """Every file's first comes before any file's second, so that a list that is cut still names the files."""
    by_file = ([(f.path, str(found)) for found in f.differences if found.intended == intended] for f in evidence.files)
    return [difference for row in zip_longest(*by_file) for difference in row if difference]


def unproved(evidence: Evidence) -> list[tuple[str, str]]:
    """Other than for not loading."""
    failing = {path for path, parse in loads_of(evidence) if parse.failure}
    files = (file for file in evidence.files if file.proof == "unproved" and file.path not in failing)
    return (
        [(file.path, f"{file.unproved_because}. {file.cure}".rstrip()) for file in files] if evidence.verified else []
    )


class UnprovedFile(NamedTuple):
    path: str
    status: str
    side: str
    cause: str
    cure: str


def unproved_files(run: Run) -> list[UnprovedFile]:
    """Each file with a change that is not proved, or for `compare` each changed one that was not compared."""
    evidence, rows = run.evidence, {}
    sides = {file.path: _SIDES.get(file.failed_side or "", "").strip(" ()") for file in run.files}
    for file in evidence.uncompared if evidence and not run.rewrite else ():
        rows[file.path] = UnprovedFile(
            file.path, "", sides[file.path] or "neither side", file.unproved_because, file.cure
        )
    for verdict in evidence.changes if evidence else ():
        doubt, status = (
            verdict.doubt,
            {"unproved": "written unproved"}.get(verdict.status, verdict.status.replace("_", " ")),
        )
        for path in run.files_edited_by(verdict.finding) if doubt else ():
            assert doubt
            cause = doubt.cause if doubt.path == path else str(doubt)
            rows.setdefault(
                path, UnprovedFile(path, status, sides.get(doubt.path or "") or "neither side", cause, doubt.cure)
            )
    return sorted(rows.values())


def unsteady(evidence: Evidence) -> list[tuple[str, str]]:
    found = (each for file in evidence.files for each in file.unsteady)
    sources = {"clock": "follows the clock", "random": "is drawn at random"}
    return list(dict.fromkeys((str(each.site), f"{each.field} {sources[each.source]}") for each in found))


def unchecked(evidence: Evidence) -> list[tuple[str, str]]:
    return [(file.path, text) for file in evidence.files for text in file.unchecked]


def edited_functions(evidence: Evidence) -> list[tuple[str, str]]:
    files = (file for file in evidence.files if file.edited_functions)
    return [(file.path, ", ".join(f"{name}()" for name in file.edited_functions)) for file in files]


def proof_groups(run: Run) -> list[Group]:
    """All that qualifies the proof, gravest first. The tag is a tone."""
    evidence = run.evidence
    parses = loads_of(evidence) if evidence else list(run.parses.items())
    groups = [
        Group(f"Does not load: {group.title}", group.note, "warn", group.places) for group in failures(parses, evidence)
    ]
    network = "The attempt was made in every parse. In production it waits for the reply."
    groups.append(Group("Reaches for the network while it is parsed", network, "warn", network_attempts(parses)))
    if evidence:
        rejected = [
            (run.place(found.finding), f"{found.finding.message}: {found.reason}") for found in evidence.rejected
        ]
        groups = [
            Group("Differences", "", "bad", differences(evidence, intended=False)),
            Group("Rejected by the proof", "These changes were not made.", "bad", rejected),
            *_doubted(run, "held_back", "Held back"),
            *_doubted(run, "unproved", "Written unproved"),
            *groups,
            Group("Not proved", "", "warn", unproved(evidence)),
            Group("Not compared", "The proof says nothing of these.", "warn", unchecked(evidence)),
            Group(
                UNSTEADY, "Airflow 3 stores a new version each time. Write a fixed value.", "warn", unsteady(evidence)
            ),
            # A hand edit may have done anything to a function; a codemod's is known.
            Group("Edited functions", EDITED_NOTE, "" if run.rewrite else "warn", edited_functions(evidence)),
            Group(
                "Intended differences",
                "What the changes were meant to alter.",
                "",
                differences(evidence, intended=True),
            ),
        ]
    return [group for group in groups if group.places]


def _doubted(run: Run, status: str, title: str) -> list[Group]:
    verdicts = run.evidence.with_status(status) if run.evidence else []
    return _grouped(
        (f"{title}: {doubt.cause}", doubt.cure, "warn", run.place(each.finding), what_is_doubted(run.layout, each))
        for each in verdicts
        if (doubt := each.doubt)
    )


def proof_in_words(run: Run, finding: Finding) -> str:
    verdict = run.verdict_on(finding)
    if verdict is None:
        return "None: the DAGs were not compared."
    if verdict.doubt:
        return f"None: {verdict.doubt}. {verdict.doubt.cure}"
    return f"The same DAGs, apart from what is intended, in {some(verdict.files, 3)}."


def effects(run: Run) -> list[Group]:
    """What is different by the nature of a rewrite, and the caveats that were accepted."""
    pairs = list(zip(run.applied, run.changes, strict=True))
    said = [(change.effect, "", finding.codemod, run.place(finding), "") for finding, change in pairs if change.effect]
    placeholders = run.conditions.placeholder_variables if run.conditions else ()
    for finding, change in pairs:
        for key in change.templated_keys:
            text = f"{key}: not checked, since it had a placeholder" if key in placeholders else key
            said.append((_JINJA, _JINJA_CHECK, finding.codemod, run.place(finding), text))
        if change.caveat:
            said.append((change.caveat, "This caveat was accepted.", finding.codemod, run.place(finding), ""))
    return _grouped(said)


def left(run: Run) -> list[Group]:
    notes = {
        "decision": "Needs a decision: use --unsafe, or -i to choose.",
        "fixed": "The prompt was left before it came to these.",
        "left": "",
    }
    return _grouped(
        (
            "declined at the prompt" if finding.is_declined else finding.reason or "not accepted",
            "" if finding.is_declined else notes[finding.outcome],
            finding.codemod,
            run.place(finding),
            ": ".join(filter(None, (finding.message, finding.detail))),
        )
        for finding in run.waiting
    )


def limits(conditions: Conditions) -> list[str]:
    """Whole sentences on what the figures and the proof do not cover."""
    sentences = list(conditions.notes)
    if keys := conditions.placeholder_variables:
        sentences.append(
            f"Variables that got placeholders, so that Jinja inside them was not checked: {some(keys, 5)}."
        )
    if conditions.isolation is None:
        sentences.append("The network was open while the files were loaded.")
    return sentences


def method(conditions: Conditions) -> list[tuple[str, str]]:
    facts = {
        "Airflow": f"{conditions.airflow_version} on Python {conditions.python_version}",
        "Old Airflow": conditions.old_airflow_version or "",
        "Network": f"closed ({conditions.isolation})" if conditions.isolation else "open",
        "Import roots": some(conditions.import_roots, 12),
    }
    for noun, keys in (
        ("Variable", conditions.placeholder_variables),
        ("Connection", conditions.placeholder_connections),
    ):
        facts[f"{noun}s"] = f"{counted(len(keys), 'placeholder')}: {some(keys, 12)}" if keys else ""
    return [(name, text) for name, text in facts.items() if text]


def _grouped(rows: Iterable[tuple[str, str, str, str, str]]) -> list[Group]:
    """From title, note, tag, place and text. The commonest first."""
    places = defaultdict(list)
    for title, note, tag, place, text in rows:
        places[title, note, tag].append((place, text))
    return sorted((Group(*key, found) for key, found in places.items()), key=lambda group: -len(group.places))
