"""Turns accepted changes into the new text of their files."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from dagfix.analysis.project import Project
from dagfix.analysis.python.locator import Locator
from dagfix.analysis.python.module import Module, parse_module
from dagfix.analysis.python.tree import last_line, parent
from dagfix.project.airflowignore import passes_safe_mode
from dagfix.project.source import Source
from dagfix.project.workspace import Workspace
from dagfix.rewrite.edit.splice import splice
from dagfix.rewrite.engine.change import Change, Edit, Freed, Import
from dagfix.rewrite.imports.kept import SAFE_MODE, kept_comment
from dagfix.rewrite.imports.update import placed_import_edits, top_level_import_edits
from dagfix.rewrite.style import Stylist


class InvalidCode(Exception):
    """A fault of dagfix's own, caught before anything is written."""


@dataclass
class _FileChanges:
    edits: list[Edit] = field(default_factory=list)
    needs: list[Import] = field(default_factory=list)
    frees: list[Freed] = field(default_factory=list)


@dataclass(frozen=True)
class Renderer:
    """Holds no syntax tree, so a report can keep one to show a change later."""

    sources: Mapping[Path, Source]
    dag_files: frozenset[Path]
    target: tuple[int, int] | None
    locator: Locator
    workspace: Workspace

    @classmethod
    def of(cls, project: Project) -> "Renderer":
        return cls(project.sources, project.dag_files, project.target, project.names.locator, project.workspace)

    def source(self, path: Path) -> Source:
        return self.sources.get(path) or Source(path, "")

    def render(
        self, changes: Iterable[Change], modules: Mapping[Path, Module], only: frozenset[Path] | None = None
    ) -> dict[Path, Module | Source]:
        """`modules` spares parsing the files as they are now. Python files come back parsed."""
        files: defaultdict[Path, _FileChanges] = defaultdict(_FileChanges)
        for change in changes:
            for edit in change.edits:
                files[edit.path].edits.append(edit)
            for wanted in change.needs:
                files[wanted.path].needs.append(wanted)
            for freed in change.frees:
                files[freed.path].frees.append(freed)
        created = frozenset(path.stem for path in files if path not in self.sources)
        return {
            path: self._file(self.source(path), modules.get(path), parts, created)
            for path, parts in files.items()
            if only is None or path in only
        }

    def preview(
        self, accepted: Sequence[Change], change: Change, modules: Mapping[Path, Module]
    ) -> list[tuple[Source, Source]]:
        """Each file that the change alters, without it and with it."""
        before = self.render(accepted, modules, change.paths)
        after = self.render([*accepted, change], modules, change.paths)
        pairs = [(source_of(before.get(path) or self.source(path)), source_of(after[path])) for path in sorted(after)]
        stylist = Stylist(self.workspace, [path for path in after if path not in self.sources], tools=None)
        return [(old, stylist.styled(old, new)) for old, new in pairs if old.text != new.text]

    def _file(self, source: Source, module: Module | None, parts: _FileChanges, new: frozenset[str]) -> Module | Source:
        if source.path.suffix != ".py":
            return _spliced(source, parts.edits)

        def is_local(dotted: str) -> bool:
            return dotted.rpartition(".")[2] in new or self.locator.is_local(source.path, dotted)

        module = module or _parsed(source)
        edits = [*placed_import_edits(module, parts.needs, parts.frees, is_local), *parts.edits]
        is_known = all(freed.gone and not freed.at for freed in parts.frees)
        if is_known and not parts.edits and not any(wanted.beside for wanted in parts.needs):
            # What goes is known already, which spares a parse.
            edited, pending = module, edits
        else:
            edited, pending = _parsed(_spliced(source, edits)), []

        def settled(frees: Sequence[Freed], extra: Sequence[Edit] = ()) -> Source:
            imports = top_level_import_edits(edited, parts.needs, frees, is_local)
            return _spliced(edited.source, [*extra, *imports, *pending])

        result = settled(parts.frees)
        if source.path in self.dag_files and not passes_safe_mode(result.text, self.target):
            kept, note = _safe_mode_import(edited, parts.frees)
            result = settled([freed for freed in parts.frees if freed != kept], [note])
        if result.text == edited.text:
            return edited
        if edited is not module:
            edited.discard()
        return _parsed(result)


def _safe_mode_import(module: Module, frees: Sequence[Freed]) -> tuple[Freed | None, Edit]:
    """The freed import that keeps a DAG file recognisable, with the comment that says so; or a comment alone."""
    for freed in frees:
        symbol = module.scope.symbols.get(freed.name)
        statement = parent(symbol.bindings[0]) if symbol and not freed.gone else None
        if isinstance(statement, ast.ImportFrom) and (statement.module or "").startswith("airflow"):
            end = module.line_start(last_line(statement) + 1) - 1
            return freed, Edit(module.path, end, end, "  " + kept_comment(SAFE_MODE))
    end = len(module.text)
    return None, Edit(module.path, end, end, f"# {SAFE_MODE}.\n", blank_lines=1)


def _spliced(source: Source, edits: Sequence[Edit]) -> Source:
    try:
        text = splice(source.text, edits)
        text.encode(source.encoding)
    except ValueError as error:
        raise InvalidCode(str(error)) from error
    return replace(source, text=text)


def _parsed(source: Source) -> Module:
    module = parse_module(source)
    if not isinstance(module, Module):
        raise InvalidCode(f"{source.path.name}, line {module.line}: {module.cause}")
    # The parser lets this through, and only the compiler refuses it.
    for call in module.nodes(ast.Call):
        names = [given.arg for given in call.keywords if given.arg]
        if len(names) > len(set(names)):
            raise InvalidCode(f"{source.path.name}, line {call.lineno}: a keyword is given twice")
    return module


def source_of(file: Module | Source) -> Source:
    return file.source if isinstance(file, Module) else file
