"""Loads each file once, and puts what the probe recorded together."""

from collections import defaultdict
from collections.abc import Mapping

from dagfix.analysis.costs import Costs
from dagfix.analysis.project import Project
from dagfix.evidence.profile.parses import parse_costs
from dagfix.evidence.sandbox.process import Message
from dagfix.evidence.sandbox.session import Sandbox


def profile(sandbox: Sandbox, project: Project) -> Costs:
    """Of the files in PATH. The sandbox keeps these loads for the proof's old side."""
    layout = project.layout
    paths = [path for path in sandbox.files(sandbox.first_side) if layout.in_scope(layout.root / path)]
    loads = sandbox.first_loads(paths)
    recordings = {path: load.answer["profile"] for path, load in loads.items() if load.answer.get("profile")}
    failed = {path for path, load in loads.items() if load.failure}
    start = sandbox.processor(sandbox.first_side)
    seconds, imports = _modules([start["plugins_profile"], start["pre_imports_profile"], *recordings.values()])
    return Costs(
        {
            layout.root / path: parse_costs(recording, project, len(loads[path].parse().dags), path not in failed)
            for path, recording in recordings.items()
        },
        seconds,
        imports,
        frozenset(start["built_in"]),
        parse_costs(start["plugins_profile"], project),
        {layout.root / path: tuple(modules) for path, modules in start["pre_imports"].items()},
    )


def loaded_ahead(start: Message) -> Costs:
    """Only the modules that a processor's or a worker's start has loaded."""
    if "costs" not in start:
        start["costs"] = Costs({}, *_modules([start["plugins_profile"], start["pre_imports_profile"]]))
    costs: Costs = start["costs"]
    return costs


def _modules(recordings: list[Message]) -> tuple[Mapping[str, float], Mapping[str, frozenset[str]]]:
    """Noise only adds time, so of a module that several files loaded the least counts."""
    seconds: dict[str, float] = {}
    imports: defaultdict[str, set[str]] = defaultdict(set)
    for recording in recordings:
        for module, spent, _ in recording["modules"]:
            seconds[module] = min(spent, seconds.get(module, spent))
        for importer, modules in recording["imports"]:
            if isinstance(importer, str):
                imports[importer].update(modules)
    return seconds, {module: frozenset(found) for module, found in imports.items()}
