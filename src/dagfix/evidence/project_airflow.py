"""Builds the environment that a project declares, and adds the known packages that its files turn out to need."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from dagfix.analysis.project import Project
from dagfix.catalog.installed import module_file
from dagfix.evidence.environment.airflows import Airflow, airflow_of
from dagfix.evidence.environment.install import Installation, digest
from dagfix.evidence.environment.known_modules import imported_modules, requirement_for, requirements_for_error
from dagfix.evidence.environment.recipes import Wishes, project_imports, recipe_for
from dagfix.evidence.options import EvidenceOptions, Progress
from dagfix.evidence.sandbox.loads import Load
from dagfix.evidence.sandbox.process import Message
from dagfix.evidence.sandbox.session import Sandbox, open_sandbox
from dagfix.project.source import Source
from dagfix.project.workspace import Workspace
from dagfix.words import counted

_MAX_ROUNDS = 6
# A missing module shows at once. A file that takes longer is left to the real run.
_SECONDS_PER_FILE = 20


def project_airflow(
    workspace: Workspace,
    version: str,
    wishes: Wishes,
    options: EvidenceOptions,
    progress: Progress,
    rewritten: Mapping[Path, Source],
) -> Airflow:
    """This project's environment, on that version of Airflow, once the `rewritten` files have taken their places."""
    workspace = replace(workspace, sources={**workspace.sources, **rewritten})
    installation = Installation(recipe_for(workspace, version, wishes, progress), workspace.layout.root, progress)
    airflow = airflow_of(installation.python, f"--airflow {version}")
    return _completed(airflow, installation, workspace, options, progress, rewritten)


def _completed(
    airflow: Airflow,
    installation: Installation,
    workspace: Workspace,
    options: EvidenceOptions,
    progress: Progress,
    rewritten: Mapping[Path, Source],
) -> Airflow:
    """Installs what the files turn out to lack. The work is done once, and again when the project's imports change."""
    state = digest([*project_imports(workspace), *map(str, workspace.layout.scope), *options.environment])
    if installation.was_checked(state):
        return airflow
    options = replace(options, stop_early=False, seconds_per_file=min(options.seconds_per_file, _SECONDS_PER_FILE))
    project = Project(workspace)
    tried: set[str] = set()
    paths = None
    for _ in range(_MAX_ROUNDS):
        with open_sandbox(None, project, airflow, options, progress) as sandbox:
            sandbox.rewrite({path: source.encode() for path, source in rewritten.items()})
            paths = paths or [p for p in sandbox.files("after") if project.layout.in_scope(project.layout.root / p)]
            loads = _try_each_import(sandbox, _outside_imports(project, paths))
        failures = {path: load.answer.get("loaded", {}).get("failure") for path, load in loads.items()}
        needs = {path: {*_remedies(it, project, airflow)} - tried for path, it in failures.items() if it}
        paths = [path for path in needs if needs[path]]
        if not paths:
            break
        wanted = sorted({line for path in paths for line in needs[path]})
        tried.update(wanted)
        progress.stage(f"Installing {counted(len(wanted), 'more package')}")
        if not (added := installation.add(wanted)):
            break
        progress.note(f"Some files did not load without {', '.join(added)}. Installed in dagfix's cache; trying again.")
        airflow = airflow_of(installation.python, airflow.origin)
    installation.note_checked(state)
    return airflow


def _try_each_import(sandbox: Sandbox, imports: Mapping[str, set[str]]) -> dict[str, Load]:
    """Loads few files: one whose imports have all loaded in others would tell nothing new."""
    loads: dict[str, Load] = {}
    while True:
        known = {name for path, load in loads.items() if not load.failure for name in imports[path]}
        has_failed = [imports[path] for path, load in loads.items() if load.failure]
        batch = []
        for path in sorted(imports.keys() - loads.keys(), key=lambda path: (-len(imports[path]), path)):
            if not imports[path] <= known and imports[path] not in has_failed:
                batch.append(path)
                known |= imports[path]
        if not batch:
            return loads
        loads |= sandbox.first_loads(batch)


def _outside_imports(project: Project, paths: Sequence[str]) -> dict[str, set[str]]:
    """An import in a function may not run, so it counts for its own file alone, as does a file that cannot be read."""

    @cache
    def of_module(file: Path) -> set[str]:
        text, found = project.sources[file].text, set[str]()
        at_top = imported_modules(text, top_level_only=True)
        for name in imported_modules(text):
            top = name.partition(".")[0]
            if top not in sys.stdlib_module_names and not project.names.locator.is_local(file, top):
                found.add(name if name in at_top else f"{name} in {file}")
        return found

    def of_parse(path: str) -> set[str]:
        start = project.layout.root / path
        return set[str]().union(*map(of_module, project.loads(start))) if start in project.modules else {path}

    return {path: of_parse(path) for path in paths}


def _remedies(failure: Message, project: Project, airflow: Airflow) -> Iterator[str]:
    yield from requirements_for_error(failure["message"])
    if not (missing := failure.get("module")):
        return
    # The same file's other imports would fail next, and each round starts Airflow afresh.
    source = project.workspace.sources.get(project.layout.root / (failure.get("site") or [""])[0])
    others = imported_modules(source.text, top_level_only=True) if source else ()
    roots = [*airflow.site_packages, *project.import_roots]
    for module in (missing, *others):
        requirement = requirement_for(module)
        if requirement and not _is_there(module, requirement, roots):
            yield requirement


def _is_there(module: str, requirement: str, roots: Sequence[Path]) -> bool:
    """Whether the outermost package of the module that this requirement provides can be found."""
    parts = module.split(".")
    length = next(n for n in range(1, len(parts) + 1) if requirement_for(".".join(parts[:n])) == requirement)
    return any(root.joinpath(*parts[:length]).is_dir() for root in roots) or bool(
        module_file(roots, ".".join(parts[:length]))
    )
