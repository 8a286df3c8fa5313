"""Which libraries each parse loads, today or with some imports moved, and what the DAG processor has already.

With a profile, a library is the modules that it was seen to load. Without one, it is a name on the list of heavy ones.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from dagfix.analysis.airflow.processes import FileSet
from dagfix.analysis.libraries.heavy import (
    HEAVY_PACKAGES,
    brought_along,
    heavy_library,
    is_namespace,
    is_provider,
    prefixes,
)
from dagfix.analysis.project import Project
from dagfix.analysis.python.import_graph import imported_module, imported_name, pre_imported
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import guard_around, scope_of

WORTH_SAVING = 0.01
"""Seconds. An import that takes less stays where it is."""
_SECONDS_IF_UNMEASURED = 0.1
_IMPORT_LINE = re.compile(r"\s*(import|from)\s")

Moved = Mapping[ast.alias, FileSet]
"""Imports that leave the top level, each with the files whose parse still runs it, in a function."""


class Loaded(NamedTuple):
    modules: Mapping[Module, FileSet]
    """The parsed files that run each of the project's modules. What a process runs at its start counts for all."""
    parts: Mapping[str, FileSet]
    """Likewise for each part of a library."""
    ahead: frozenset[str]
    """The parts that the processor has before it forks."""


class LibraryLoads:
    """Use `project.fact(LibraryLoads)`."""

    def __init__(self, project: Project) -> None:
        self._project, self._costs = project, project.costs
        self.parts_of = cache(self._parts_of)
        self.imports_in = cache(self._imports_in)

    def library(self, dotted: str) -> str | None:
        """The heavy library that an import loads: listed, named in the settings, or measured."""
        return heavy_library(dotted, self.extra_heavy)

    @cached_property
    def extra_heavy(self) -> frozenset[str]:
        project = self._project
        installed = filter(
            None, map(project.libraries.heavy_part, self._imported if project.workspace.site_packages else ())
        )
        named = (*project.settings.heavy_modules, *(["requests"] if project.at_least((3, 0)) else []))
        return frozenset((*named, *installed, *self.measured_heavy))

    @cached_property
    def measured_heavy(self) -> frozenset[str]:
        """What `heavy-modules` would have to name."""
        names = [name for name in (self._imported - self.pre_imported if self._costs else ()) if not is_provider(name)]
        slow = (name for name in names if self._costs.seconds(self._costs.needs(name)) >= WORTH_SAVING)
        unlisted = (name for name in slow if not heavy_library(name, self._project.settings.heavy_modules))
        return frozenset(map(self._outermost_slow_part, unlisted))

    def seconds(self, parts: Iterable[str]) -> float:
        return sum(self._costs.module_seconds.get(part, _SECONDS_IF_UNMEASURED) for part in parts)

    def is_measured(self, parts: Iterable[str]) -> bool:
        return bool(self._costs) and all(part in self._costs.module_seconds for part in parts)

    @cached_property
    def run_at_start(self) -> frozenset[Module]:
        """The project's modules that every Airflow process runs before it meets a DAG file."""
        project = self._project
        paths = frozenset[Path]().union(*(project.loads(module.path) for module in self._plugins))
        return frozenset(project.modules[path] for path in paths)

    @cached_property
    def _plugins(self) -> list[Module]:
        """The files in `plugins/` that its `.airflowignore` lets through, and the local settings."""
        project = self._project
        folders = [root for root in project.layout.import_roots if root.name == "plugins"]
        scanned = project.not_ignored_in(folders, project.modules)
        return [
            module
            for path, module in project.modules.items()
            if path in scanned or path.stem == "airflow_local_settings"
        ]

    @cached_property
    def today(self) -> Loaded:
        return self.with_moved({})

    def with_moved(self, moved: Moved) -> Loaded:
        modules = self._modules_run(moved)
        by_name = defaultdict(int, self._loaded_by_calls)
        at_start = set()
        for module, files in modules.items():
            for alias in self.imports_in(module):
                by_name[imported_name(alias)] |= files & self._running(alias, moved)
                if module in self.run_at_start and _is_top_level(alias) and alias not in moved:
                    at_start.add(imported_name(alias))
        parts: defaultdict[str, FileSet] = defaultdict(int)
        for name, files in by_name.items():
            for part in self.parts_of(name) if files else ():
                parts[part] |= files
        return Loaded(modules, parts, frozenset().union(*map(self.parts_of, (*at_start, *self.pre_imported))))

    @cached_property
    def pre_imported(self) -> frozenset[str]:
        """The `airflow.*` modules at the top of any file that the processor parses, with or without a DAG."""
        project = self._project
        paths = project.parsed_files & project.modules.keys() if project.pre_imports else ()
        return frozenset().union(*(project.modules[path].fact(pre_imported) for path in paths))

    def _modules_run(self, moved: Moved) -> dict[Module, FileSet]:
        project = self._project
        every_file = project.phases.file_set(project.parsed_files)
        files = dict.fromkeys(self._plugins, every_file)
        for position, path in enumerate(project.phases.paths(every_file)):
            files[project.modules[path]] = files.get(project.modules[path], 0) | 2 << position
        pending = dict.fromkeys(files)
        while pending:
            module, _ = pending.popitem()
            for alias, imported in project.imports.of(module).items():
                running = files[module] & self._running(alias, moved)
                for other in imported if running else ():
                    if running & ~files.get(other, 0):
                        files[other] = files.get(other, 0) | running
                        pending[other] = None
        return files

    def _running(self, alias: ast.alias, moved: Moved) -> FileSet:
        """Of the files that load its module. -1 is all of them."""
        if alias in moved:
            return moved[alias]
        return -1 if _is_top_level(alias) else self._project.phases.parsing(alias)

    def _imports_in(self, module: Module) -> list[ast.alias]:
        """Those of a library that costs anything, wherever they stand."""
        by_top, own = module.fact(_by_top_name), self._project.imports.of(module)
        tops = by_top.keys() if self._costs else by_top.keys() & self._heavy_tops
        return [
            alias
            for top in sorted(tops)
            for alias in by_top[top]
            if alias not in own and self.parts_of(imported_name(alias))
        ]

    def _parts_of(self, dotted: str) -> frozenset[str]:
        if self._was_seen(dotted):
            return self._costs.needs(dotted)
        name = self.library(dotted) or (_module_part(dotted) if is_provider(dotted) else None)
        return frozenset((name, *brought_along(dotted))) if name else frozenset()

    def _was_seen(self, dotted: str) -> bool:
        """A file that failed to load may have stopped before its import."""
        name = _module_part(dotted) if is_provider(dotted) else heavy_library(dotted) or dotted.partition(".")[0]
        return name in self._costs.module_seconds or name in self._costs.built_in

    def _outermost_slow_part(self, dotted: str) -> str:
        known = (name for name in prefixes(dotted) if name in self._costs.module_seconds and not is_namespace(name))
        return next((name for name in known if name not in self._costs.built_in), dotted)

    @cached_property
    def _heavy_tops(self) -> frozenset[str]:
        return frozenset(name.partition(".")[0] for name in (*HEAVY_PACKAGES, *self.extra_heavy, "airflow"))

    @cached_property
    def _imported(self) -> frozenset[str]:
        """From libraries, at the top of the modules that a parse runs."""
        project = self._project
        aliases = (alias for module in project.loaded_modules for alias in module.nodes(ast.alias))
        return frozenset(imported_name(one) for one in aliases if _is_top_level(one) and not project.names.located(one))

    @cached_property
    def _loaded_by_calls(self) -> dict[str, FileSet]:
        """What libraries were seen to import on demand, for lines that are still there."""
        project, found = self._project, defaultdict[str, FileSet](int)
        on_disk = cache(lambda path: project.workspace.sources[path].text.split("\n"))
        standing = cache(lambda path: frozenset(project.sources[path].text.split("\n")))
        for path, parse in self._costs.files.items():
            file = project.phases.file_set({path})
            for line, names in parse.imports.items():
                is_known = line.path in project.workspace.sources and line.number <= len(on_disk(line.path))
                text = on_disk(line.path)[line.number - 1] if is_known else ""
                for name in names if is_known and text in standing(line.path) else ():
                    if not _IMPORT_LINE.match(text) or (_is_of_airflow_itself(name) and name not in text):
                        found[name] |= file
        return found

    @cached_property
    def airflows_on_demand(self) -> dict[str, FileSet]:
        """Its public modules that load only when a name is taken or called, as for `from airflow.sdk import task`."""
        found = self._loaded_by_calls.items()
        return {name: files for name, files in found if _is_of_airflow_itself(name) and "._" not in name}


def _is_of_airflow_itself(dotted: str) -> bool:
    return dotted.startswith("airflow.") and not is_provider(dotted)


def _is_top_level(alias: ast.alias) -> bool:
    return scope_of(alias).unit.outer is None and not guard_around(alias)


def _module_part(dotted: str) -> str:
    """Less a class's name."""
    module, _, last = dotted.rpartition(".")
    return dotted if last.islower() else module


def _by_top_name(module: Module) -> dict[str, list[ast.alias]]:
    found = defaultdict(list)
    for alias in module.nodes(ast.alias):
        found[imported_module(alias).partition(".")[0]].append(alias)
    return found
