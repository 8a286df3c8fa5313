"""Takes a project to a newer Airflow. It shares `apply`'s passes and its way of writing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dagfix.catalog import Version
from dagfix.catalog.moves import TARGETS
from dagfix.errors import DagfixError
from dagfix.evidence.environment.declared import Declared
from dagfix.evidence.environment.requirements import distribution, parsed
from dagfix.project.layout import Layout
from dagfix.project.workspace import Upgrade, Workspace
from dagfix.rewrite.engine.change import Advice
from dagfix.rewrite.engine.outcome import Approve, Rewrite
from dagfix.workflows.apply import Plan
from dagfix.workflows.opening import Request, open_workspace
from dagfix.workflows.rewriting import Rewriter
from dagfix_codemods import ONE_SETTING

_NEWEST_OF_2 = (2, 11)


def in_words(version: Version) -> str:
    return "{}.{}".format(*version[:2])


def open_for_upgrade(request: Request, source: Version | None, target: Version, lists: Sequence[Path]) -> Workspace:
    """The files are those that the old Airflow parses, and the code is written for the new one."""
    if target[:2] not in TARGETS:
        raise DagfixError(f"--to {in_words(target)}: choose from {', '.join(map(in_words, TARGETS))}")
    old = open_workspace(replace(request, target_version=source, airflow=None))
    origin = "--from" if source else old.target_origin
    source = source or old.target
    if source is None and old.oldest_possible >= (3, 0):
        raise DagfixError("the code already imports airflow.sdk, and no pin says what it runs on; give --from X.Y")
    if source is None:
        source, origin = _NEWEST_OF_2, "no pin was found; see --from"
    if source[:2] > target[:2]:
        raise DagfixError(f"the project is on Airflow {in_words(source)} ({origin}), newer than --to; give --from X.Y")
    layout = replace(old.layout, scope=(*old.layout.scope, *_beside_the_dags(old.layout)))
    upgrade = Upgrade(source[:2], origin, _declared(layout, lists))
    return replace(
        old, layout=layout, target=target, target_origin="--to", site_packages=(), other_pins=(), upgrade=upgrade
    )


def _beside_the_dags(layout: Layout) -> list[Path]:
    """Airflow loads these by itself, so they go with a whole DAG folder."""
    is_whole = any(map(layout.in_scope, layout.dag_folders))
    return [root for root in layout.import_roots if is_whole and root.name in ("plugins", "config")]


def _declared(layout: Layout, lists: Sequence[Path]) -> frozenset[str]:
    lines = Declared(layout, lists).packages.lines
    of_airflow = (found for line in lines if distribution(line) == "apache-airflow" and (found := parsed(line)))
    extras = (distribution(f"apache-airflow-providers-{extra}") for found in of_airflow for extra in found.extras)
    return frozenset((*map(distribution, lines), *extras))


@dataclass(frozen=True)
class Upgrader(Rewriter):
    def run(self, approve: Approve) -> Rewrite:
        """It also offers the one setting that would do the work of a codemod's edits."""
        rewrite = super().run(approve)
        titles = {finding.message for finding in rewrite.findings}
        offers = (Advice(text) for title, text in ONE_SETTING.items() if title in titles)
        return replace(rewrite, advice=(*rewrite.advice, *offers))


def is_complete(plan: Plan) -> bool:
    """Nothing is left to do or to decide, and with the proof on, every DAG file gave the same DAGs."""
    is_open = any(not finding.applied or finding.review for finding in plan.rewrite.findings)
    is_doubted = plan.evidence is not None and any(file.proof != "same" for file in plan.evidence.files)
    return not (is_open or is_doubted or plan.needs_attention)
