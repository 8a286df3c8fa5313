"""Takes parameters from a function and gives it new ones, in its `def`, its docstring and all its calls."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import libcst as cst

from dagfix.analysis.flow.calls import defaults, parameters
from dagfix.analysis.flow.callsites import self_class
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import is_docstring, module_of, parent, span
from dagfix.rewrite.edit.blocks import fits, unwrapped
from dagfix.rewrite.edit.draft import Draft, lines_of, range_of
from dagfix.rewrite.edit.syntax import code

Item = TypeVar("Item", cst.Arg, cst.Param)
Gap = cst.BaseParenthesizableWhitespace

_SPACE = cst.SimpleWhitespace(" ")


@dataclass(frozen=True)
class NewParameter:
    name: str
    annotation: str
    description: str
    arguments: Mapping[ast.Call, str]


@dataclass
class Signature:
    function: Function
    calls: Mapping[ast.Call, Mapping[str, ast.expr]]
    """Each call, with the argument that it gives each parameter."""
    dropped: list[str] = field(default_factory=list)
    _swapped: dict[str, NewParameter] = field(default_factory=dict)
    _leading: list[NewParameter] = field(default_factory=list)

    def drop(self, name: str, draft: Draft) -> None:
        self.dropped.append(name)
        named = next(parameter for parameter in parameters(self.function) if parameter.arg == name)
        parts = [named.annotation, defaults(self.function).get(name), *(own.get(name) for own in self.calls.values())]
        for part in filter(None, parts):
            draft.drop(part)

    def drop_other_keywords(self, collector: ast.arg, draft: Draft) -> None:
        """`**kwargs`, and what the calls put into it."""
        self.dropped.append(collector.arg)
        for call in self.calls:
            for given in self._other_keywords(call):
                draft.drop(given.value)

    def _other_keywords(self, call: ast.Call) -> list[ast.keyword]:
        return [given for given in call.keywords if given.value not in self.calls[call].values()]

    def add(self, new: NewParameter, in_place_of: Sequence[str]) -> None:
        """It takes the place of the first of these that is dropped and that all calls give; else it comes first."""
        for name in in_place_of:
            if name in self.dropped and all(name in given for given in self.calls.values()):
                self.dropped.remove(name)
                self._swapped[name] = new
                return
        self._leading.append(new)

    def write(self, draft: Draft) -> None:
        if not (self.dropped or self._swapped or self._leading):
            return
        if is_docstring(self.function.body[0]):
            draft.patch(range_of(self.function.body[0]), self._docstring)
        path, start, _ = range_of(self.function)
        draft.patch((path, start, lines_of([self.function])[2]), self._definition)
        for call in self.calls:
            draft.patch(range_of(call), partial(self._call, call))

    def _call(self, call: ast.Call, text: str) -> str:
        parsed = _parsed_call(text)
        written = sorted([*call.args, *call.keywords], key=span)
        names = {parent(value) if value not in call.args else value: name for name, value in self.calls[call].items()}
        if collector := self.function.args.kwarg:
            names |= dict.fromkeys(self._other_keywords(call), collector.arg)
        arguments: list[cst.Arg | None] = []
        for node, old in zip(written, parsed.args, strict=True):
            if new := self._swapped.get(names.get(node, "")):
                value = cst.parse_expression(new.arguments[call])
                old = old.with_changes(value=value, keyword=old.keyword and cst.Name(new.name))
            arguments.append(None if names.get(node) in self.dropped else old)
        leading = [cst.Arg(cst.parse_expression(new.arguments[call])) for new in self._leading]
        opening, items = _relisted(parsed.whitespace_before_args, parsed.args, arguments, leading, 0)
        return code(parsed.with_changes(whitespace_before_args=opening, args=items))

    def _definition(self, text: str) -> str:
        module = cst.parse_module(text)
        definition = cst.ensure_type(module.body[0], cst.FunctionDef)
        own = parameters(self.function)
        is_annotated = any(parameter.annotation for parameter in own)

        def annotation(new: NewParameter) -> cst.Annotation | None:
            return cst.Annotation(cst.parse_expression(new.annotation)) if is_annotated and new.annotation else None

        def changed(old: cst.Param) -> cst.Param | None:
            if new := self._swapped.get(old.name.value):
                return old.with_changes(name=cst.Name(new.name), annotation=old.annotation and annotation(new))
            return None if old.name.value in self.dropped else old

        listed = definition.params
        star = [listed.star_arg] if isinstance(listed.star_arg, cst.Param) else []
        old = [*listed.params, *star, *filter(None, [listed.star_kwarg])]
        leading = [cst.Param(cst.Name(new.name), annotation(new)) for new in self._leading]
        position = int(bool(own) and self_class(own[0]) is not None)
        opening, new = _relisted(definition.whitespace_before_params, old, list(map(changed, old)), leading, position)
        starred = {item.star: item for item in new if item.star in ("*", "**")}
        listed = listed.with_changes(
            params=[item for item in new if item.star not in ("*", "**")],
            star_arg=starred.get("*", listed.star_arg),
            star_kwarg=starred.get("**"),
        )
        if listed.kwonly_params:
            listed = _with_keyword_only(listed, list(map(changed, listed.kwonly_params)))
        text = module.with_changes(body=[definition.with_changes(whitespace_before_params=opening, params=listed)]).code
        is_short = fits(module_of(self.function), self.function.col_offset, unwrapped(text).partition("\n")[0])
        return unwrapped(text) if is_short else text

    def _docstring(self, text: str) -> str:
        for name in (*self.dropped, *self._swapped):
            entry = rf"(:(param|type) (?P<type>[\w.]+ )?{name}:|{name}(?P<note> \([^)\n]*\))?:)(?P<gap>[ \t]*)"
            more = r"""(\n(?P=indent)[ \t]+(?!"{3}|'{3})\S[^\n"']*(?=\n))*"""
            pattern = re.compile(rf"""\n(?P<indent>[ \t]*){entry}((?!"{{3}}|'{{3}}).)*{more}""")
            text = pattern.sub(partial(_described, self._swapped.get(name)), text)
        return text


def _described(new: NewParameter | None, entry: re.Match[str]) -> str:
    if new is None or entry[3] == "type":
        return ""
    kind = new.annotation.rpartition(".")[2]
    if entry[3]:
        head = f":param {kind + ' ' if entry['type'] and kind else ''}{new.name}:"
    else:
        head = f"{new.name}{f' ({kind})' if entry['note'] and kind else ''}:"
    return f"\n{entry['indent']}{head} {new.description}"


def _with_keyword_only(listed: cst.Parameters, new: list[cst.Param | None]) -> cst.Parameters:
    _, kept = _relisted(_SPACE, listed.kwonly_params, new, [], 0)
    is_bare = not kept and isinstance(listed.star_arg, cst.ParamStar)
    if is_bare and listed.params and not listed.star_kwarg:
        last = listed.kwonly_params[-1]
        ending = _followed_by(listed.params[-1], isinstance(last.comma, cst.Comma), _gap_after(last))
        listed = listed.with_changes(params=[*listed.params[:-1], ending])
    return listed.with_changes(kwonly_params=kept, star_arg=cst.MaybeSentinel.DEFAULT if is_bare else listed.star_arg)


def _relisted(
    opening: Gap, old: Sequence[Item], new: Sequence[Item | None], added: Sequence[Item], position: int
) -> tuple[Gap, list[Item]]:
    """A list in brackets, less the items that are None and with others added. Comments and the layout stay."""
    gaps = [opening, *map(_gap_after, old)]
    items: list[Item] = []
    kept = [opening]
    for index, (item, gap) in enumerate(zip(new, gaps[1:], strict=True)):
        if item:
            items.append(item)
            kept.append(gap)
        else:
            kept[-1] = _merged(kept[-1], gap, is_closing=index == len(old) - 1, is_opening=not items)
    between = _bare(gaps[1] if len(old) > 1 else opening if _breaks(opening) else _SPACE)
    for item in reversed(added):
        is_last = position == len(items)
        items.insert(position, item)
        kept.insert(position + (not is_last), between if items[1:] else _bare(opening))
    has_comma = bool(old) and isinstance(old[-1].comma, cst.Comma)
    if not items:
        return kept[0] if _comments(kept[0]) else cst.SimpleWhitespace(""), []
    commas = [True] * (len(items) - 1) + [has_comma]
    return kept[0], [_followed_by(*parts) for parts in zip(items, commas, kept[1:], strict=True)]


def _gap_after(item: Item) -> Gap:
    if isinstance(item.comma, cst.Comma):
        return item.comma.whitespace_after
    return item.whitespace_after_arg if isinstance(item, cst.Arg) else item.whitespace_after_param


def _followed_by(item: Item, has_comma: bool, gap: Gap) -> Item:
    name = "whitespace_after_arg" if isinstance(item, cst.Arg) else "whitespace_after_param"
    if has_comma:
        return item.with_changes(comma=cst.Comma(whitespace_after=gap), **{name: cst.SimpleWhitespace("")})
    return item.with_changes(comma=cst.MaybeSentinel.DEFAULT, **{name: gap})


def _breaks(gap: Gap) -> bool:
    return isinstance(gap, cst.ParenthesizedWhitespace)


def _bare(gap: Gap) -> Gap:
    return gap.with_changes(first_line=cst.TrailingWhitespace(), empty_lines=()) if _breaks(gap) else gap


def _comments(gap: Gap) -> list[cst.Comment]:
    if not isinstance(gap, cst.ParenthesizedWhitespace):
        return []
    return list(filter(None, [gap.first_line.comment, *(line.comment for line in gap.empty_lines)]))


def _merged(before: Gap, after: Gap, is_closing: bool, is_opening: bool) -> Gap:
    """The one gap that is left where an item was."""
    if not _comments(before) and not _comments(after):
        return after if is_closing or (_breaks(after) and not _breaks(before) and not is_opening) else before
    if not isinstance(before, cst.ParenthesizedWhitespace):
        return after
    lines = [cst.EmptyLine(before.indent, before.last_line, comment) for comment in _comments(after)]
    ending = after if isinstance(after, cst.ParenthesizedWhitespace) else before
    return ending.with_changes(first_line=before.first_line, empty_lines=[*before.empty_lines, *lines])


def without_keyword(name: str, call: str) -> str:
    """The text of a call, less one argument."""
    parsed = _parsed_call(call)
    kept = [None if given.keyword and given.keyword.value == name else given for given in parsed.args]
    opening, items = _relisted(parsed.whitespace_before_args, parsed.args, kept, [], 0)
    return code(parsed.with_changes(whitespace_before_args=opening, args=items))


def _parsed_call(text: str) -> cst.Call:
    return cst.ensure_type(cst.parse_expression(f"({text})"), cst.Call).with_changes(lpar=(), rpar=())
