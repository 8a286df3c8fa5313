"""What a report is about."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from dagfix.project.layout import Layout
from dagfix.rewrite.engine.change import Advice, Change
from dagfix.rewrite.engine.intended import Rename
from dagfix.rewrite.engine.outcome import ChangeId, Finding, Rewrite

if TYPE_CHECKING:
    from dagfix.evidence.results import ChangeVerdict, Conditions, Evidence, FileEvidence, Measurement, Migration, Parse


class Move(NamedTuple):
    old_dag: str
    old_task: str
    new_dag: str
    new_task: str


@dataclass(frozen=True)
class Run:
    """`apply` has a rewrite and perhaps evidence, `compare` has evidence, and `measure` has a measurement."""

    layout: Layout
    evidence: Evidence | None = None
    measurement: Measurement | None = None
    rewrite: Rewrite | None = None
    written: bool = True
    """False for a dry run."""
    no_evidence_because: str = ""
    """Such as "no Airflow was found"."""
    unloaded: tuple[str, ...] = ()
    """Without evidence: the files in PATH that Airflow would parse."""
    compared: tuple[str, str] | None = None
    """OLD and NEW, as the user named them."""
    profiled: Mapping[str, Parse] = field(default_factory=dict)
    """Where nothing was changed, and so there is no evidence: what the first load showed."""
    upgrade: str = ""
    """Its versions, such as "2.11 to 3.3"."""
    is_complete: bool = False
    """Of an upgrade."""

    @property
    def command(self) -> str:
        return "measure" if self.measurement else "upgrade" if self.upgrade else "apply" if self.rewrite else "compare"

    @property
    def conditions(self) -> Conditions | None:
        result = self.evidence or self.measurement
        return result.conditions if result else None

    @property
    def files(self) -> tuple[FileEvidence, ...]:
        return self.evidence.files if self.evidence else ()

    @cached_property
    def parses(self) -> dict[str, Parse]:
        """Each file as Airflow parses it now."""
        if self.measurement:
            return {file.path: file.parse for file in self.measurement.files}
        return {file.path: file.after for file in self.files if file.after} or dict(self.profiled)

    @property
    def advice(self) -> list[Advice]:
        """The codemods', with a measured count of look-ups where there is one."""
        given = self.rewrite.advice if self.rewrite else ()
        if not self.parses or all(parse.failure for parse in self.parses.values()):
            return list(given)
        variables = sum(parse.variable_lookups for parse in self.parses.values())
        connections = sum(parse.connection_lookups for parse in self.parses.values())
        measured = (each.when_measured(variables, connections) if each.when_measured else each for each in given)
        return [each for each in measured if each]

    def with_fixed(self, seconds: float | None) -> float | None:
        result = self.evidence or self.measurement
        return result.with_fixed(seconds) if result else seconds

    @cached_property
    def applied(self) -> list[Finding]:
        return self.rewrite.applied if self.rewrite else []

    @cached_property
    def changes(self) -> list[Change]:
        return [finding.change for finding in self.applied if finding.change]

    @cached_property
    def waiting(self) -> list[Finding]:
        """All that was found and not changed, less what the proof rejected or held back."""
        rejected = {rejection.finding.id for rejection in self.evidence.rejected} if self.evidence else set()
        findings = self.rewrite.findings if self.rewrite else ()
        return [
            finding
            for finding in findings
            if not (finding.applied or finding.id in rejected or self.verdict_on(finding))
        ]

    @property
    def slots_freed(self) -> int:
        return sum(change.slots_freed for change in self.changes)

    @cached_property
    def proofs(self) -> Counter[str]:
        return Counter(file.proof for file in self.files if not file.is_helper)

    @cached_property
    def moves(self) -> list[Move]:
        """As Airflow loaded them, and as the source shows them for a DAG that was not loaded."""
        migrations = self.evidence.migrations if self.evidence else ()
        loaded = [move for migration in migrations for move in _moves(migration)]
        unloaded = (finding.change for finding in self.applied if not loaded or self.proof_of(finding) != "same")
        renames = (rename for change in unloaded if change for rename in change.renames)
        return list(dict.fromkeys([*loaded, *map(_move, renames)]))

    @property
    def renames(self) -> list[tuple[str, str]]:
        """Joined by a dot, the old and the new ids would read the same."""
        return [(f"{move.old_dag} / {move.old_task}", f"{move.new_dag} / {move.new_task}") for move in self.moves]

    @cached_property
    def id_table(self) -> list[Move]:
        """The moves, each SubDAG's led by its own task, which has no successor."""
        rows: dict[Move, None] = {}
        for move in self.moves:
            operator = move.old_dag.removeprefix(move.new_dag + ".")
            rows[Move(move.new_dag, operator, move.new_dag, "none: it is now a TaskGroup")] = rows[move] = None
        return list(rows)

    def files_edited_by(self, finding: Finding) -> list[str]:
        return sorted(map(self.layout.relative, finding.change.paths if finding.change else ()))

    def place(self, finding: Finding) -> str:
        return f"{self.layout.relative(finding.path)}:{finding.line}"

    def verdict_on(self, finding: Finding) -> ChangeVerdict | None:
        """None if the proof was off."""
        return self._verdicts.get(finding.id)

    def proof_of(self, finding: Finding) -> str:
        """Of a change that was made, in the words for a file's."""
        verdict = self.verdict_on(finding)
        return "same" if verdict and verdict.status == "proved" else "unproved"

    @property
    def held_back(self) -> list[ChangeVerdict]:
        return self.evidence.with_status("held_back") if self.evidence else []

    @cached_property
    def proved_of_found(self) -> tuple[int, int]:
        """Changes for `apply`. For `compare`, DAG files that have changed or that load something that has."""
        if self.rewrite is None:
            changed = [file for file in self.files if file.touched and not file.is_helper]
            return sum(file.proof == "same" for file in changed), len(changed)
        if self.evidence and self.evidence.verified:
            return len(self.evidence.with_status("proved")), len(self.evidence.changes)
        return 0, len(self.applied) + len(self.evidence.rejected if self.evidence else ())

    @cached_property
    def _verdicts(self) -> dict[ChangeId, ChangeVerdict]:
        return {verdict.finding.id: verdict for verdict in (self.evidence.changes if self.evidence else ())}


def _moves(migration: Migration) -> Iterator[Move]:
    prefix = migration.dag_id + "."
    groups = {node.group for node in migration.before.nodes}
    subdags = [f"{prefix}{node.task_id}." for node in migration.before.nodes if node.task_id in groups]
    for old, new in migration.renames:
        child = max((name for name in subdags if old.startswith(name)), key=len, default=prefix)
        yield Move(child[:-1], old.removeprefix(child), migration.dag_id, new.removeprefix(prefix))


def _move(rename: Rename) -> Move:
    """A SubDAG's id is its parent's and its operator's, which is taken to hold no dot."""
    parent, new_task = rename.dag_id, rename.new.removeprefix(rename.dag_id + ".")
    operator, _, old_task = rename.old.removeprefix(parent + ".").partition(".")
    return Move(f"{parent}.{operator}", old_task, parent, new_task)
