"""Reads the listed files."""

import codecs
import json
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from dagfix.project import airflowignore
from dagfix.project.layout import Layout
from dagfix.project.source import Source, Unreadable

MAX_MEGABYTES = 10
_MAX_BYTES = MAX_MEGABYTES * 1024 * 1024
_TEMPLATE_SUFFIXES = (
    *(".sql", ".hql", ".bql", ".pig", ".sh", ".bash", ".ps1", ".j2", ".jinja", ".jinja2"),
    *(".tpl", ".tmpl", ".template", ".html", ".txt", ".json", ".yaml", ".yml"),
)


def may_be_source(name: str) -> bool:
    return name.endswith((".py", ".zip", *_TEMPLATE_SUFFIXES)) or name == airflowignore.FILE_NAME


def small_file(path: Path) -> bytes:
    """The bytes of a file that only gives hints: none if it is huge or cannot be read."""
    try:
        return path.read_bytes() if path.stat().st_size <= _MAX_BYTES else b""
    except OSError:
        return b""


def decoded(data: bytes) -> str:
    """Of a file that is never written back. PowerShell saves the output of `pip freeze` as UTF-16, and pip reads it."""
    return data.decode(json.detect_encoding(data), errors="replace")


def read_sources(paths: Iterable[Path]) -> tuple[dict[Path, Source], list[Unreadable]]:
    sources: dict[Path, Source] = {}
    unreadable: list[Unreadable] = []
    templates = []
    for path in paths:
        if path.name.endswith(_TEMPLATE_SUFFIXES):
            templates.append(path)
        elif may_be_source(path.name) and path.suffix != ".zip":
            read = _read(path)
            if isinstance(read, Source):
                sources[path] = read
            else:
                unreadable.append(read)
    for path in templates:
        data = small_file(path)
        if b"{{" in data or b"{%" in data:
            # Latin-1 keeps every byte of a template that is not UTF-8.
            read = _decode(path, data)
            sources[path] = read if isinstance(read, Source) else Source.from_bytes(path, data, "latin-1")
    return sources, unreadable


def zipped_dags(paths: Iterable[Path]) -> list[Unreadable]:
    """Airflow parses the Python in a zip file, and that may import the project's modules. It cannot be edited."""
    found = []
    for path in paths:
        with (
            suppress(OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error),
            zipfile.ZipFile(path) as archive,
        ):
            members = (
                one for one in archive.infolist() if one.filename.endswith(".py") and one.file_size <= _MAX_BYTES
            )
            text = "\n".join(decoded(archive.read(member)) for member in members)
            found.append(Unreadable(path, 1, "it is a zip file", text))
    return found


def _read(path: Path) -> Source | Unreadable:
    try:
        return _decode(path, path.read_bytes())
    except OSError as error:
        return Unreadable(path, 1, f"it cannot be opened: {error.strerror}")


def _decode(path: Path, data: bytes) -> Source | Unreadable:
    def refuse(cause: str, line: int = 1) -> Unreadable:
        return Unreadable(path, line, cause, data.replace(b"\0", b"").decode("latin-1"))

    if len(data) > _MAX_BYTES:
        return refuse(f"it is larger than {MAX_MEGABYTES} MB")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return refuse("it is saved as UTF-16, which Python cannot read; save it as UTF-8")
    if b"\0" in data:
        return refuse("it is a binary file")
    try:
        return Source.decode(path, data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        return refuse(f"it is not valid {error.encoding}; save it as UTF-8, or add a coding line", line)
    except (SyntaxError, UnicodeError, LookupError) as error:
        return refuse(f"it cannot be decoded ({error}); save it as UTF-8, or correct its coding line")


def settle_links(sources: dict[Path, Source], links: Mapping[Path, Path], layout: Layout) -> set[Path]:
    """Leave one name in `sources` for each file, so that it is edited once. Returns the paths that must not change.

    Those are links out of the project, and files that are imported under several names.
    """
    protected = {path for path, real in links.items() if not real.is_relative_to(layout.root)}
    names: defaultdict[Path, list[Path]] = defaultdict(list)
    for path, real in links.items():
        if path in sources and path not in protected:
            names[real].append(path)
    imported = _imported_words(sources.values()) if names else set()
    for real, linked in names.items():
        paths = [real, *linked] if real in sources else linked
        kept = max(paths, key=lambda path: (layout.in_scope(path), any(map(path.is_relative_to, layout.dag_folders))))
        others = [path for path in paths if path != kept]
        other_words = {word for path in others for word in path.with_suffix("").parts}
        if imported & (other_words - set(kept.with_suffix("").parts)):
            protected.update(paths)
        else:
            for path in others:
                del sources[path]
    return protected


def _imported_words(sources: Iterable[Source]) -> set[str]:
    statement = re.compile(r"^[ \t]*(?:from \S+ )?import (?:\([^)]*|.*)", re.MULTILINE)
    return {word for source in sources for line in statement.findall(source.text) for word in re.findall(r"\w+", line)}
