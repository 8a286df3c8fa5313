"""What the proof makes of one file."""

from dataclasses import dataclass, field

from dagfix.evidence.proof.differences import Comparison
from dagfix.evidence.results import Doubt, Proof
from dagfix.evidence.sandbox.loads import Load


@dataclass(frozen=True)
class Judgement:
    before: Load | None
    after: Load | None
    """None on a side where Airflow does not parse the file."""
    comparison: Comparison = field(default_factory=Comparison)
    doubt: Doubt | None = None
    has_dags: bool = False
    """Whether any DAG was compared. A helper module has none, and proves nothing."""
    other_files: frozenset[str] = frozenset()
    """What it loads with other values, or would have loaded if it had got further."""

    @property
    def proof(self) -> Proof:
        return "different" if self.comparison.unintended else "unproved" if self.doubt else "same"

    @property
    def unproved_because(self) -> str:
        return self.doubt.cause if self.doubt else ""

    @property
    def files(self) -> frozenset[str]:
        """Every file is loaded on top of the plugins. One in doubt bears only on those that it may import itself."""
        loads = (load for load in (self.before, self.after) if load)
        return self.other_files.union(*(load.files - load.plugins if self.doubt else load.files for load in loads))
