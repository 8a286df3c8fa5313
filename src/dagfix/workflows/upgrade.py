"""Takes a project to a newer Airflow. It shares `apply`'s passes and its way of writing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from dagfix.analysis.project import Project
from dagfix.catalog import Version
from dagfix.catalog.moves import TARGETS
from dagfix.errors import DagfixError
from dagfix.evidence.environment.airflows import Airflow, find_airflow
from dagfix.evidence.environment.declared import Declared
from dagfix.evidence.environment.requirements import distribution, parsed
from dagfix.project.layout import Layout
from dagfix.project.workspace import Upgrade, Workspace
from dagfix.rewrite.engine.change import Advice
from dagfix.rewrite.engine.outcome import Approve, Rewrite
from dagfix.words import some
from dagfix.workflows.apply import Plan, Proving
from dagfix.workflows.opening import Request, open_workspace
from dagfix.workflows.rewriting import Rewriter
from dagfix_codemods import ONE_SETTING

_NEWEST_OF_2, _OLDEST_WITH_TIMETABLES = (2, 11), (2, 2)
_IMPORTS_AIRFLOW = re.compile(r"^(from|import) airflow\b", re.MULTILINE)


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
        return replace(rewrite, advice=(*rewrite.advice, *offers, *_not_reached(self.project)))


def _not_reached(project: Project) -> Iterator[Advice]:
    """A package that a DAG file loads by a computed name is not seen to belong to it."""
    outside = (one for one in project.modules.values() if not project.may_change(one.path))
    modules = [one for one in outside if not project.layout.is_test(one.path) and _IMPORTS_AIRFLOW.search(one.text)]
    if folders := sorted({project.file(module.tree).partition("/")[0] for module in modules}):
        yield Advice(
            f"Files outside PATH also import Airflow, and were not upgraded: see {some(folders, 3)}. "
            "If your DAGs use them, add them to PATH."
        )


def old_side(request: Request, upgraded: Workspace) -> Workspace:
    """The project as it runs today."""
    assert upgraded.upgrade
    old = open_workspace(replace(request, target_version=upgraded.upgrade.source, airflow=None))
    return replace(old, layout=upgraded.layout)


def airflow_for(version: Version, root: Path) -> str:
    """The one at hand if it is that version, or else the version to install."""
    version = _NEWEST_OF_2 if version < (2, 0) else max(version[:2], _OLDEST_WITH_TIMETABLES)
    found = find_airflow(None, root)
    return str(found.python) if found and found.release == version else in_words(version)


def prove(plan: Plan, old: Workspace, old_airflow: Airflow, proving: Proving) -> Plan:
    """The old code on the old Airflow, against the new code on the new one."""
    from dagfix.evidence.sandbox.session import open_sandbox
    from dagfix.workflows.verify import verify

    rewriter, options = plan.rewriter, replace(proving.options, measure=False, stop_early=False)
    project, replay = rewriter.project, partial(rewriter.replay, plan.rewrite)
    with open_sandbox(Project(old), project, proving.airflow, options, proving.progress, old_airflow) as sandbox:
        rewrite, evidence = verify(project, plan.rewrite, replay, sandbox, proving.allow_unproved, proving.progress)
    # What remains is said of the whole upgrade: with changes held back, their files would hide it.
    made = {finding.id for finding in rewrite.applied}
    findings = tuple(replace(finding, applied=finding.id in made) for finding in plan.rewrite.findings)
    is_whole = made == {finding.id for finding in plan.rewrite.applied}
    return replace(plan, rewrite=rewrite if is_whole else replace(rewrite, findings=findings), evidence=evidence)


def is_complete(plan: Plan) -> bool:
    """Nothing is left to do or to decide, and with the proof on, every DAG file gave the same DAGs."""
    is_open = any(not finding.applied or finding.review for finding in plan.rewrite.findings)
    is_doubted = plan.evidence is not None and any(file.proof != "same" for file in plan.evidence.files)
    return not (is_open or is_doubted or plan.needs_attention)
