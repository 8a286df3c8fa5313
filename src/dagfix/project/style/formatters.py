"""How black or ruff lays a file out, and how isort or ruff orders its imports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from dagfix.project.style.options import ConfigFiles, Options

_HANGING = {"multi_line_output": 3, "include_trailing_comma": True, "use_parentheses": True}
_ISORT_PROFILES: Mapping[str, Mapping[str, Any]] = {
    "black": {**_HANGING, "line_length": 88, "ensure_newline_before_comments": True, "split_on_trailing_comma": True},
    "attrs": {**_HANGING, "lines_after_imports": 2},
    "hug": {**_HANGING, "line_length": 100},
    "wemake": {**_HANGING, "line_length": 80},
    "open_stack": {"force_single_line": True, "force_sort_within_sections": True},
    "pycharm": {"multi_line_output": 3, "lines_after_imports": 2},
    "google": {"force_single_line": True, "force_sort_within_sections": True, "line_length": 1000},
}
_SECTIONS = ("future", "stdlib", "thirdparty", "firstparty", "localfolder")


@dataclass(frozen=True)
class Formatter:
    tool: Literal["black", "ruff"]
    options: Options
    line_limit: int
    quote: str | None
    """None if it leaves quotes alone."""
    has_magic_comma: bool
    """A comma after the last item keeps a list on several lines."""
    is_declared: bool
    """A project may use ruff as a linter only."""


@dataclass(frozen=True)
class ImportSorter:
    tool: Literal["isort", "ruff"]
    options: Options
    """In isort's words, with the defaults of the tool and its profile."""
    source_folders: Sequence[Path]
    is_declared: bool

    @property
    def sections(self) -> list[str]:
        return [section_name(word) for word in self.options.words("sections", "section_order")] or list(_SECTIONS)


def section_name(word: str) -> str:
    return word.lower().replace("-", "").replace("_", "").replace("standardlibrary", "stdlib")


def formatter(files: ConfigFiles, path: Path, ruff: Options | None) -> Formatter | None:
    uses_ruff = ruff is not None and files.hook(path, ["ruff-format"]) is not None
    black = None if uses_ruff else files.options(path, ("black", "black-jupyter"), {"pyproject.toml": ["tool.black"]})
    if black:
        quote = None if black.flag("skip_string_normalization") else '"'
        has_magic_comma = not black.flag("skip_magic_trailing_comma")
        return Formatter("black", black, black.number("line_length", 88), quote, has_magic_comma, True)
    if ruff is None:
        return None
    table = ruff.table("format")
    quote = {"single": "'", "preserve": None}.get(str(table.get("quote_style")), '"')
    has_magic_comma, is_declared = not table.flag("skip_magic_trailing_comma"), uses_ruff or bool(table.values)
    return Formatter("ruff", ruff, ruff.number("line_length", 88), quote, has_magic_comma, is_declared)


def import_sorter(files: ConfigFiles, path: Path, ruff: Options | None, ruff_sorts: bool) -> ImportSorter | None:
    places = {
        ".isort.cfg": ["settings", "isort"],
        "pyproject.toml": ["tool.isort"],
        **{name: ["isort", "tool:isort"] for name in ("setup.cfg", "tox.ini")},
    }
    if isort := None if ruff_sorts else files.options(path, ["isort"], places):
        isort = replace(isort, values={**_ISORT_PROFILES.get(str(isort.get("profile")), {}), **isort.values})
        folders = [isort.folder / name for name in isort.words("src_paths") or (".", "src")]
        return ImportSorter("isort", isort, folders, True)
    if ruff is None:
        return None
    own = ruff.table("isort")
    known = {f"known_{name}": modules for name, modules in own.table("sections").values.items()}
    values = {**_ISORT_PROFILES["black"], "line_length": ruff.number("line_length", 88), **known, **own.values}
    values.pop("sections", None)
    folders = [ruff.folder / name for name in ruff.words("src") or (".", "src")]
    return ImportSorter("ruff", Options(ruff.folder, values), folders, ruff_sorts)
