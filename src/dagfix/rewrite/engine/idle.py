"""Changes that made way for an import to move, where the library is still loaded in the end."""

from collections.abc import Iterable, Iterator

from dagfix.analysis.airflow.library_loads import WORTH_SAVING, LibraryLoads
from dagfix.analysis.project import Project
from dagfix.rewrite.engine.outcome import ChangeId, Finding


def idle_changes(before: Project, after: Project, findings: Iterable[Finding]) -> Iterator[ChangeId]:
    for finding in findings:
        if finding.applied and finding.change and (library := finding.change.makes_way_for):
            loads, parts = after.fact(LibraryLoads), before.fact(LibraryLoads).parts_of(library)
            loading = loads.today.modules.get(after.modules[finding.path], 0)
            if loads.seconds(part for part in parts if loading & ~loads.today.parts.get(part, 0)) < WORTH_SAVING:
                yield finding.id
