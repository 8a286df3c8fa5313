"""Gives each call of a class that wrapped another what the wrapper gave it."""

import ast
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from dagfix.analysis.airflow.tasks import Tasks
from dagfix.analysis.flow.graph import FlowGraph
from dagfix.analysis.flow.mappings import Entries, Mappings
from dagfix.analysis.flow.values import UNKNOWN, constant
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import annotation_around, call_of, keyword, parent, symbol_of
from dagfix.catalog.moves import Move
from dagfix.rewrite.edit import Editor, build
from dagfix.rewrite.edit.build import Expression
from dagfix.rewrite.engine.change import Review
from dagfix_codemods.upgrade.fixes import review
from dagfix_codemods.upgrade.keywords import give_unless_given, key_of, keys_for


class Unwrapping:
    def __init__(self, project: Project, move: Move, uses: list[ast.expr]) -> None:
        self._project, self._move = project, move
        self._writes: list[Callable[[Editor], None]] = []
        self.review: list[Review] = []
        for use in uses:
            self._use(use)

    @property
    def caveat(self) -> str | None:
        if self.review:
            return "some of its uses have to be adapted by hand"
        own = ", ".join(self._move.differs_in)
        return f"the old class had its own {own}, so what a task returns may differ" if own else None

    def write(self, editor: Editor) -> None:
        for write in self._writes:
            write(editor)

    def _use(self, use: ast.expr) -> None:
        outer = parent(use)
        if call := call_of(outer if isinstance(outer, ast.Attribute) and outer.attr == "partial" else use):
            self._call(call)
        elif isinstance(outer, ast.ClassDef):
            self._subclass(outer)
        elif not annotation_around(use) and not isinstance(outer, ast.Attribute):
            self.review.append(review(use, f"the class is handed on; its callers must give {self._new_names}"))

    @property
    def _new_names(self) -> str:
        pairs = [
            f"{each.renamed_to} for {name}"
            for name, each in self._move.arguments.items()
            if each.renamed_to and not each.key
        ]
        return ", ".join(pairs) or "the new class's arguments"

    def _subclass(self, definition: ast.ClassDef) -> None:
        sites, symbol = self._project.fact(FlowGraph).sites, symbol_of(definition)
        for node in ast.walk(definition):
            if isinstance(node, ast.Attribute) and node.attr in self._move.arguments and isinstance(node.ctx, ast.Load):
                self.review.append(review(node, f"the new class has no {node.attr}"))
        if any(constructor in definition.body for constructor in sites.constructor(definition)):
            for call in sites.base_calls(definition)[0]:
                self._call(call)
        else:
            for use in self._project.names.references(symbol) if symbol else ():
                self._use(use)

    def _call(self, call: ast.Call) -> None:
        given, move = self._project.fact(Mappings).keywords(call), self._move
        if given.unreadable or (call.args and move.positional):
            self.review.append(review(call, f"its arguments cannot be read; it must be given {self._new_names}"))
        task = self._project.fact(Tasks).at(call)
        settings = task.settings if task else given
        supplied = self._keywords(call, given) | self._from_default_args(call, given, settings)
        for name, source in move.presets.items():
            if name not in supplied and not keyword(call, name):
                self._give(call, given, name, ast.literal_eval(source))

    def _keywords(self, call: ast.Call, given: Entries) -> set[str]:
        """Returns the new keywords that are always given."""
        supplied: set[str] = set()
        nested: defaultdict[str, dict[str, ast.expr]] = defaultdict(dict)
        for name, values in given.values.items():
            fate = self._move.arguments.get(name)
            if fate is None:
                continue
            written = keyword(call, name)
            if fate.renamed_to and not fate.key:
                supplied.update([fate.renamed_to] if name in given.certain else [])
                self._writes += [partial(self._rename, value, name, fate.renamed_to) for value in values]
            elif written and fate.key and given.lacks(fate.renamed_to):
                nested[fate.renamed_to][fate.key] = written
            elif written and fate.has_no_effect:
                self._writes.append(partial(Editor.remove, node=written))
            else:
                new = f"give it as {fate.renamed_to}[{fate.key!r}]" if fate.key else fate.hint
                self.review += [
                    review(key_of(value, name) or value, f"{name} is gone. {new}".strip()) for value in values
                ]
        self._writes += [partial(_nest, call, name, entries) for name, entries in nested.items()]
        return supplied

    def _rename(self, value: ast.expr, old: str, new: str, editor: Editor) -> None:
        for key in keys_for(self._project, value, old):
            editor.rename(key, new)

    def _from_default_args(self, call: ast.Call, given: Entries, settings: Entries) -> set[str]:
        supplied = set()
        for name, fate in self._move.arguments.items():
            if name in given.certain or settings.values.get(name, ()) == given.values.get(name, ()):
                if (
                    settings.unreadable
                    and not given.unreadable
                    and name not in given.certain
                    and fate.renamed_to in self._move.presets
                ):
                    self.review.append(review(call, f"its default_args cannot be read, and may hold {name}"))
                continue
            only = settings.only(name)
            value = constant(self._project.names, only) if only else UNKNOWN
            if value is UNKNOWN or fate.key or not fate.renamed_to:
                self.review.append(review(call, f"it takes {name} from default_args, which the new class ignores"))
            else:
                self._give(call, given, fate.renamed_to, value)
                supplied.add(fate.renamed_to)
        return supplied

    def _give(self, call: ast.Call, given: Entries, name: str, value: object) -> None:
        old = [key for key, fate in self._move.arguments.items() if fate.renamed_to == name]
        if all(map(given.lacks, (name, *old))):
            self._writes.append(lambda editor: editor.add_keyword(call, name, build.literal(value)))
        elif any(not one.arg for one in call.keywords):
            self._writes.append(lambda editor: give_unless_given(editor, call, name, build.literal(value)))


def _nest(call: ast.Call, name: str, entries: dict[str, ast.expr], editor: Editor) -> None:
    held: list[tuple[Expression, Expression]] = [
        (build.literal(key), editor.keep(value)) for key, value in entries.items()
    ]
    editor.add_keyword(call, name, build.dictionary(held))
    for value in entries.values():
        editor.remove(value)
