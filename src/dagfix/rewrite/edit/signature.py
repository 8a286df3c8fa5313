"""Takes parameters from a function and gives it new ones, in its `def`, its docstring and all its calls."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from dagfix.analysis.flow.calls import defaults, parameters
from dagfix.analysis.flow.callsites import self_class
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import is_docstring, parent
from dagfix.rewrite.edit.build import Operand
from dagfix.rewrite.edit.editor import Editor


@dataclass(frozen=True)
class NewParameter:
    name: str
    annotation: "Operand | None"
    """Written only if the function has other annotations."""
    type_name: str
    """For the docstring, if that gives types."""
    description: str
    arguments: "Mapping[ast.Call, Operand]"


@dataclass
class Signature:
    editor: Editor
    function: Function
    calls: Mapping[ast.Call, Mapping[str, ast.expr]]
    """Each call, with the argument that it gives each parameter."""
    dropped: list[str] = field(default_factory=list)
    _swapped: dict[str, NewParameter] = field(default_factory=dict)
    _leading: list[NewParameter] = field(default_factory=list)

    def drop(self, name: str) -> None:
        """For `**kwargs`, also what the calls put into it."""
        self.dropped.append(name)
        parts = [self._parameter(name).annotation, defaults(self.function).get(name)]
        for part in (*filter(None, parts), *(given for call in self.calls for given in self._given(call, name))):
            self.editor.drop(part)

    def add(self, new: NewParameter, in_place_of: Sequence[str]) -> None:
        """It takes the place of the first of these that is dropped and that all calls give; else it comes first."""
        for name in in_place_of:
            if name in self.dropped and all(name in given for given in self.calls.values()):
                self.dropped.remove(name)
                self._swapped[name] = new
                return
        self._leading.append(new)

    def write(self) -> None:
        editor, own = self.editor, parameters(self.function)
        for name in self.dropped:
            for node in (self._parameter(name), *(given for call in self.calls for given in self._given(call, name))):
                editor.remove(node)
        for name, new in self._swapped.items():
            self._swap(self._parameter(name), new)
        is_annotated = any(parameter.annotation for parameter in own)
        position = int(bool(own) and self_class(own[0]) is not None)
        for new in self._leading:
            editor.add_parameter(self.function, position, new.name, new.annotation if is_annotated else None)
            for call in self.calls:
                editor.add_item(call, new.arguments[call], 0)
        self._update_docstring()

    def _swap(self, old: ast.arg, new: NewParameter) -> None:
        self.editor.rename(old, new.name)
        if old.annotation:
            self.editor.replace(old.annotation, new.annotation or "object")
        if default := defaults(self.function).get(old.arg):
            self.editor.keep(default)
        for call, given in self.calls.items():
            self.editor.replace(given[old.arg], new.arguments[call])
            if isinstance(keyword := parent(given[old.arg]), ast.keyword):
                self.editor.rename(keyword, new.name)

    def _parameter(self, name: str) -> ast.arg:
        return next(one for one in (*parameters(self.function), self.function.args.kwarg) if one and one.arg == name)

    def _given(self, call: ast.Call, name: str) -> list[ast.expr]:
        named = self.calls[call]
        if self._parameter(name) is self.function.args.kwarg:
            return [given.value for given in call.keywords if given.value not in named.values()]
        return [named[name]] if name in named else []

    def _update_docstring(self) -> None:
        first = self.function.body[0]
        if not is_docstring(first):
            return
        assert isinstance(first, ast.Expr) and isinstance(first.value, ast.Constant)
        for name in (*self.dropped, *self._swapped):
            entry = rf"(:(param|type) (?P<type>[\w.]+ )?{name}:|{name}(?P<note> \([^)\n]*\))?:)"
            for found in re.finditer(
                rf"\n(?P<indent>[ \t]*){entry}.*(\n(?P=indent)[ \t]+\S.*)*", str(first.value.value)
            ):
                self.editor.edit_string(first.value, *found.span(), _described(self._swapped.get(name), found))


def _described(new: NewParameter | None, entry: re.Match[str]) -> str:
    if new is None or entry[3] == "type":
        return ""
    if entry[3]:
        head = f":param {new.type_name + ' ' if entry['type'] and new.type_name else ''}{new.name}:"
    else:
        head = f"{new.name}{f' ({new.type_name})' if entry['note'] and new.type_name else ''}:"
    return f"\n{entry['indent']}{head} {new.description}"
