"""Changes as a patch that `git apply` takes, and as a coloured diff."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from dagfix.project.layout import Layout
from dagfix.project.matching import LineMatcher
from dagfix.project.source import Source
from dagfix.report.text import visible
from dagfix.rewrite.disk.writing import encoded

_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_NO_NEWLINE = "\n\\ No newline at end of file\n"
_NEEDS_QUOTING = re.compile(rb'["\\\x00-\x1f]')


def patch(layout: Layout, changed: Mapping[Path, Source]) -> bytes:
    """Exactly the bytes that `apply` would write, to be applied in the project root."""
    return b"".join(
        # git does not patch through a link.
        file_patch(layout.relative(Path(os.path.realpath(path))), source.saved, encoded(source))
        for path, source in sorted(changed.items())
    )


def file_patch(name: str, before: bytes | None, after: bytes) -> bytes:
    old_name = b"/dev/null" if before is None else _header_name(f"a/{name}")
    # Latin-1 carries any bytes through unchanged.
    old, new = ([line.decode("latin-1") for line in io.BytesIO(data)] for data in (before or b"", after))
    body = "".join(line if line.endswith("\n") else line + _NO_NEWLINE for line in hunks(old, new, "\n"))
    return b"--- %s\n+++ %s\n%s" % (old_name, _header_name(f"b/{name}"), body.encode("latin-1")) if body else b""


def hunks(old: Sequence[str], new: Sequence[str], line_end: str = "") -> Iterator[str]:
    """The lines of a unified diff, without the file names."""

    def span(start: int, end: int) -> str:
        return f"{start + (end > start)},{end - start}"

    for group in LineMatcher(old, new).get_grouped_opcodes():
        yield f"@@ -{span(group[0][1], group[-1][2])} +{span(group[0][3], group[-1][4])} @@{line_end}"
        for kind, old_start, old_end, new_start, new_end in group:
            yield from ((" " if kind == "equal" else "-") + line for line in old[old_start:old_end])
            yield from ("+" + line for line in new[new_start:new_end] if kind != "equal")


def text_hunks(before: Source, after: Source) -> list[str]:
    """For people, to whom line ends do not matter."""
    old, new = (source.text.removesuffix("\n").split("\n") if source.text else [] for source in (before, after))
    return list(hunks(old, new))


def _header_name(name: str) -> bytes:
    raw = os.fsencode(name)
    if _NEEDS_QUOTING.search(raw):
        return b'"' + _NEEDS_QUOTING.sub(lambda match: b"\\%03o" % match[0][0], raw) + b'"'
    return raw + b"\t" if b" " in raw else raw


def since_saved(changed: Mapping[Path, Source]) -> Iterator[tuple[Source, Source]]:
    """Each changed file as it is on disk, and as it will be."""
    for path, source in sorted(changed.items()):
        yield Source.from_bytes(path, source.saved or b"", source.encoding), source


def print_diff(console: Console, layout: Layout, versions: Iterable[tuple[Source, Source]]) -> None:
    for before, after in versions:
        if lines := text_hunks(before, after):
            title = visible(layout.relative(after.path)) + ("" if before.text else " (new file)")
            styled = (Text(visible(line.expandtabs(4)), _STYLES.get(line[0], "")) for line in lines)
            console.print(Text("\n").join([Text(title, "bold"), *styled]), soft_wrap=True)
