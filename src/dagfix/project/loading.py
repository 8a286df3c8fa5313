"""Reads a project from disk."""

from collections.abc import Sequence
from pathlib import Path

from dagfix.project import airflowignore
from dagfix.project.config import load_settings
from dagfix.project.folders import find_layout, find_root, named_paths
from dagfix.project.globs import Globs
from dagfix.project.reading import may_be_source, read_sources, settle_links
from dagfix.project.walk import list_files
from dagfix.project.workspace import Workspace


def load_workspace(
    paths: Sequence[Path], *, target_version: tuple[int, int] | None = None, root: Path | None = None
) -> Workspace:
    """The whole project that `paths` belong to. `root` overrides the search for its root."""
    named = named_paths(paths)
    root = root.resolve() if root else find_root(named)
    settings = load_settings(root)
    listing = list_files(root, named, may_be_source)
    sources, unreadable = read_sources(listing.files)
    layout = find_layout(root, named, sources, settings)
    protected = settle_links(sources, listing.links, root, layout.in_scope)
    if settings.exclude:
        excluded = Globs.parse(settings.exclude)
        protected.update(path for path in listing.files if excluded.verdict(layout.relative(path)))
    target = target_version or settings.target_version
    ignore_files = {path: source.text for path, source in sources.items() if path.name == airflowignore.FILE_NAME}
    syntax = airflowignore.default_syntax(target, ignore_files.values())
    python_files = [path for path in sources if path.suffix == ".py"]
    return Workspace(
        layout,
        settings,
        sources,
        unreadable=(*listing.unreadable, *unreadable),
        parsed_by_airflow=frozenset(
            path
            for folder in layout.dag_folders
            for path in airflowignore.not_ignored(folder, python_files, ignore_files, syntax)
            if airflowignore.passes_safe_mode(sources[path].text, target)
        ),
        protected=frozenset(protected),
        target=target,
        target_origin="--target-version" if target_version else "the settings" if target else "",
        ignore_syntax=syntax,
    )
