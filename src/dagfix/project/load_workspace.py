"""Reads a project from disk."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from dagfix.project import airflowignore
from dagfix.project.airflow_config import AirflowConfig
from dagfix.project.api_age import oldest_possible
from dagfix.project.config import load_settings
from dagfix.project.deployment import Deployment, describes_deployment
from dagfix.project.environments import ChosenAirflow
from dagfix.project.exports import may_be_export, read_variables, shipped_variables
from dagfix.project.folders import find_layout, find_root, named_paths
from dagfix.project.globs import Globs
from dagfix.project.layout import Layout
from dagfix.project.pins import find_pins
from dagfix.project.read_files import may_be_source, read_sources, settle_links, zipped_dags
from dagfix.project.source import Source
from dagfix.project.walk import list_files
from dagfix.project.workspace import Workspace


def load_workspace(
    paths: Sequence[Path],
    *,
    target_version: tuple[int, int] | None = None,
    root: Path | None = None,
    variables_file: Path | None = None,
    airflow: ChosenAirflow | None = None,
) -> Workspace:
    """The whole project that `paths` belong to. `root` overrides the search for its root."""
    named = named_paths(paths)
    root = root.resolve() if root else find_root(named)
    settings = load_settings(root)
    listing = list_files(
        root, named, lambda name: may_be_source(name) or describes_deployment(name) or may_be_export(name)
    )
    sources, unreadable = read_sources(listing.files)
    layout = find_layout(root, named, sources, settings)
    protected = settle_links(sources, listing.links, layout)
    archives = zipped_dags(path for path in listing.files if path.suffix == ".zip" and layout.in_dag_folder(path))
    unreadable += archives
    protected.update(archive.path for archive in archives)
    if settings.exclude:
        excluded = Globs.parse(settings.exclude)
        paths_read = (*sources, *(file.path for file in (*listing.unreadable, *unreadable)))
        protected.update(path for path in paths_read if excluded.verdict(layout.relative(path)))

    deployment = Deployment(layout, listing.files)
    stated = [
        (target_version, "--target-version"),
        (settings.target_version, "the settings"),
        *([(airflow.version, airflow.origin)] if airflow else []),
    ]
    oldest = oldest_possible(source for path, source in sources.items() if layout.in_dag_folder(path))
    pins = [
        (oldest if pin.any_minor and pin.version[0] == oldest[0] else pin.version, layout.relative(pin.path))
        for pin in find_pins(deployment)
    ]
    # A pin that the code has outgrown is a leftover.
    current = [pin for pin in pins if pin[0] >= oldest]
    target, origin = next((choice for choice in (*stated, *current) if choice[0]), (None, ""))
    disagreeing = {} if target_version or settings.target_version else dict(reversed(pins))

    if variables_file:
        variables, exports = read_variables(variables_file, sources.values()), [variables_file.absolute()]
    else:
        variables, exports = shipped_variables(listing.files, sources)
    for export in exports:
        sources.pop(export, None)
    config = AirflowConfig(deployment)
    syntax, parsed = _parsed_by_airflow(sources, layout, config, target)
    return Workspace(
        layout,
        settings,
        sources,
        unreadable=(*listing.unreadable, *unreadable),
        parsed_by_airflow=parsed,
        protected=frozenset(protected),
        target=target,
        pinned=current[0][0] if current else None,
        target_origin=origin,
        oldest_possible=oldest,
        other_pins=tuple(f"{v[0]}.{v[1]} in {path}" for v, path in sorted(disagreeing.items()) if v != target),
        variables=variables if exports else None,
        variables_files=tuple(exports),
        file_endings=frozenset(listing.endings),
        site_packages=airflow.site_packages if airflow else (),
        ignore_syntax=syntax,
        airflow_config=config,
    )


def _parsed_by_airflow(
    sources: Mapping[Path, Source], layout: Layout, config: AirflowConfig, target: tuple[int, int] | None
) -> tuple[airflowignore.Syntax, frozenset[Path]]:
    ignore_files = {path: source.text for path, source in sources.items() if path.name == airflowignore.FILE_NAME}
    syntax = airflowignore.default_syntax(target, ignore_files.values())
    has_choice = target is None or target >= (2, 3)
    if has_choice and (configured := config.get("core", "dag_ignore_file_syntax")):
        syntax = "glob" if configured.value == "glob" else "regexp"
    safe_mode = not config.is_off("core", "dag_discovery_safe_mode")
    python_files = [path for path in sources if path.suffix == ".py"]
    return syntax, frozenset(
        path
        for folder in layout.dag_folders
        for path in airflowignore.not_ignored(folder, python_files, ignore_files, syntax, target)
        if not safe_mode or airflowignore.passes_safe_mode(sources[path].text, target)
    )
