"""Writes one dict out of several, the later winning."""

import ast
from collections.abc import Iterable

from dagfix.analysis.python.tree import string_value
from dagfix.rewrite.edit.lines import comments_in
from dagfix_codemods.subdags.migration import Migration

Item = tuple[str | None, str]
"""The key, if it is a literal, and the code of the whole item."""


def item(migration: Migration, key: str, value: str) -> Item:
    return key, f"{migration.literal(key, migration.child.dag)}: {value}"


def items_of(migration: Migration, mapping: ast.expr | None) -> list[Item]:
    if mapping is None:
        return []
    draft = migration.draft
    text = draft.keep(mapping)
    if isinstance(mapping, ast.Dict) and not comments_in(text):
        pairs = zip(mapping.keys, map(draft.text, mapping.values), strict=True)
        found = [(string_value(key), f"{draft.text(key)}: {value}" if key else f"**{value}") for key, value in pairs]
        if not any("\n" in code for _, code in found):
            return found
    if None in migration.reader.literals(mapping):
        return [(None, f"**({text} or {{}})")]
    is_plain = isinstance(mapping, ast.Name | ast.Attribute | ast.Call | ast.Dict | ast.Subscript)
    return [(None, f"**{text}" if is_plain else f"**({text})")]


def display(items: Iterable[Item]) -> str:
    items = list(items)
    codes = [code for n, (key, code) in enumerate(items) if key is None or key not in dict(items[n + 1 :])]
    is_whole = len(codes) == 1 and codes[0].startswith("**") and codes[0][2:].isidentifier()
    return codes[0][2:] if is_whole else "{" + ", ".join(codes) + "}"
