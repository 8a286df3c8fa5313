"""The Jinja templates that Airflow may render for a task, and the edits to them."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from dagfix.analysis.airflow.ids import Ids
from dagfix.analysis.airflow.jinja import Node, Template, files_named, template_files, templates_in
from dagfix.analysis.airflow.task import Task
from dagfix.analysis.airflow.tasks import Tasks
from dagfix.analysis.flow.graph import FlowGraph, derived
from dagfix.analysis.flow.holders import End, Holder
from dagfix.analysis.flow.strings import HOLE, whole_string
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import is_docstring, last_name, module_of, statement_of
from dagfix.rewrite.engine.change import Change, Edit, Skip

_NEVER_RENDERED = ("doc_md", "doc", "description")
_MAY_BE_YOURS = "the project also renders Jinja itself, and may give this template its own values"


@dataclass
class Rendered:
    template: Template
    tasks: list[Task] = field(default_factory=list)
    """Those that are seen to get it."""
    caveat: str | None = None

    @property
    def dags(self) -> set[ast.expr | None]:
        """None stands for any."""
        is_open = not self.tasks or any(task.dags.unknown or not task.dags.found for task in self.tasks)
        return {*(dag for task in self.tasks for dag in task.dags.found), *([None] if is_open else [])}

    def place(self, position: int) -> tuple[Path, int]:
        """The file and line."""
        path, offset = self.template.source_offset(position)
        home = self.template.home
        text = self.template.text if isinstance(home, Path) else module_of(home).text
        return path, text.count("\n", 0, offset) + 1

    def left(self, position: int, title: str, reason: str, cure: str) -> Skip:
        return Skip(*self.place(position), title, title, reason, cure)


@dataclass(frozen=True)
class TemplateFix:
    rendered: Rendered
    start: int
    end: int
    code: str
    """With single quotes, which are swapped where the text around it has them."""
    title: str
    caveat: str | None = None

    @classmethod
    def of(cls, rendered: Rendered, node: Node, code: str, title: str, caveat: str | None = None) -> "TemplateFix":
        is_tight = " " not in _outside_brackets(code)
        return cls(rendered, node.start, node.end, code if is_tight or node.is_printed else f"({code})", title, caveat)


def _outside_brackets(code: str) -> str:
    depth, kept = 0, []
    for character in code:
        depth += (character in "([") - (character in ")]")
        kept += [character] if not depth else []
    return "".join(kept)


def template_changes(found: Iterable[TemplateFix | Skip]) -> Iterator[Change | Skip]:
    """As `fixes.changes`."""
    groups: defaultdict[tuple[Path, str, str | None], dict[Edit, int]] = defaultdict(dict)
    for fix in found:
        if isinstance(fix, Skip):
            yield fix
        elif edit := _edit(fix):
            groups[edit.path, fix.title, fix.caveat or fix.rendered.caveat][edit] = fix.rendered.place(fix.start)[1]
        else:
            yield fix.rendered.left(
                fix.start, fix.title, "a template is put together from pieces", f"Write {fix.code}."
            )
    for (path, title, caveat), edits in groups.items():
        subject = f"{title}, in a template" + (f": {caveat}" if caveat else "")
        yield Change(path, min(edits.values()), subject, title, tuple(edits), caveat=caveat)


def _edit(fix: TemplateFix) -> Edit | None:
    template = fix.rendered.template
    options = [template.edit(fix.start, fix.end, code) for code in (fix.code, fix.code.replace("'", '"'))]
    edits = [Edit(*place, text) for place, text in filter(None, options)]
    if edits and isinstance(template.home, Path):
        # The file may be YAML or JSON that is parsed before it is rendered.
        before = template.text[: fix.start].rpartition("\n")[2]
        return edits[before.count("'") % 2]
    return min(edits, key=lambda edit: edit.text.count("\\"), default=None)


class Templates:
    """Use `project.fact(Templates)`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._rendered = cache(self._how_rendered)

    def with_words(self, words: Collection[str]) -> Iterator[Rendered]:
        project = self._project
        modules = (module for module in project.modules.values() if any(word in module.text for word in words))
        strings = (one for module in modules if project.may_change(module.path) for one in module.fact(templates_in))
        for template in (*strings, *project.fact(template_files).values()):
            if any(word in template.text for word in words) and not template.words.isdisjoint(words):
                yield from filter(None, [self._rendered(template)])

    def _how_rendered(self, template: Template) -> Rendered | None:
        home, layout = template.home, self._project.layout
        starts = self._naming.get(home, []) if isinstance(home, Path) else [home]
        if isinstance(home, Path) and not starts and not (layout.in_scope(home) and self._is_deployed(home)):
            return None
        ends = self._project.fact(FlowGraph).trail(*starts, onward=self._onward).ends
        if ends and all(end.name in _NEVER_RENDERED for end in ends):
            return None
        tasks = list(dict.fromkeys(filter(None, map(self._task_at, ends))))
        return Rendered(template, tasks, _MAY_BE_YOURS if not tasks and self._renders_jinja_itself else None)

    def _is_deployed(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self._project.layout.import_roots))

    def _onward(self, end: End) -> Iterable[Holder]:
        return end.beyond if self._task_at(end) or end.name in _NEVER_RENDERED else derived(end)

    def _task_at(self, end: End) -> Task | None:
        return self._project.fact(Tasks).at(end.call) if end.call else None

    @cached_property
    def _naming(self) -> dict[Path, list[ast.expr]]:
        """The strings that may name each template file."""
        project, found = self._project, defaultdict[object, list[ast.expr]](list)
        endings = tuple({path.suffix for path in project.fact(template_files)})
        for module in (module for module in project.modules.values() if project.may_change(module.path)):
            for node in module.nodes(ast.Constant):
                if (
                    isinstance(node.value, str)
                    and node.value.endswith(endings)
                    and not is_docstring(statement_of(node))
                ):
                    whole = whole_string(node)
                    names = {text.rpartition(f"{HOLE}/")[2] for text in project.fact(Ids).texts(whole)}
                    for template in (one for name in names for one in files_named(project, name)):
                        is_specific = any(HOLE not in name for name in names) or project.layout.in_scope(
                            Path(str(template.home))
                        )
                        found[template.home] += [whole] if is_specific else []
        return {path: strings for path, strings in found.items() if isinstance(path, Path)}

    @cached_property
    def _renders_jinja_itself(self) -> bool:
        project = self._project
        modules = (
            one for one in project.modules.values() if "jinja" in one.text.lower() and project.may_change(one.path)
        )
        return any(
            last_name(call.func) in ("render", "prepare_query") for module in modules for call in module.nodes(ast.Call)
        )
