"""Which changes the judgements of the files prove."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from dagfix.evidence.proof.judgement import Judgement
from dagfix.evidence.results import ChangeVerdict, Doubt
from dagfix.project.airflowignore import FILE_NAME
from dagfix.project.layout import Layout
from dagfix.rewrite.engine.outcome import Finding, Rewrite

_NOT_LOADED = Doubt(
    "no file that built a DAG loads this code",
    "If Airflow need not parse it, list it in .airflowignore. If it builds DAGs in production, give the values that "
    "it needs with --env or --variables.",
)


def verdicts_on(rewrite: Rewrite, judgements: Mapping[str, Judgement], layout: Layout) -> Iterator[ChangeVerdict]:
    """A change is proved if every file that loads it gave the same DAGs, and one of them gave any."""
    loaders = defaultdict(set)
    for path, judgement in judgements.items():
        for file in {path, *judgement.files}:
            loaders[file].add(path)
    no_longer_parsed = {path for path, judgement in judgements.items() if judgement.after is None}
    unclaimed = no_longer_parsed - {layout.relative(finding.path) for finding in rewrite.applied}

    def verdict_on(finding: Finding) -> ChangeVerdict:
        own, paths = layout.relative(finding.path), finding.change.paths if finding.change else ()
        edited = set(map(layout.relative, paths))
        bearing = set().union(*(loaders[file] for file in edited))
        witnesses = {path for path in (loaders[own] if own in edited else bearing) if judgements[path].has_dags}
        if any(path.name == FILE_NAME for path in paths):
            # Such a change claims that a file holds no DAG, so a load without one proves it.
            ignored = no_longer_parsed & {own} or unclaimed
            bearing, witnesses = bearing | ignored | unclaimed, witnesses | ignored
        doubts = {path: doubt for path in sorted(bearing) if (doubt := judgements[path].doubt)}
        if doubts:
            path, doubt = next(iter(doubts.items()))
            return ChangeVerdict(finding, "unproved", tuple(doubts), replace(doubt, path=path))
        if not witnesses:
            return ChangeVerdict(finding, "unproved", (), _NOT_LOADED)
        return ChangeVerdict(finding, "proved", tuple(sorted(witnesses)))

    return map(verdict_on, rewrite.applied)
