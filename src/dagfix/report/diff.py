"""Changes as a patch that `git apply` takes, and as a coloured diff."""

import difflib
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from rich.console import Console
from rich.text import Text

from dagfix.project.layout import Layout
from dagfix.project.source import Source
from dagfix.report.text import visible
from dagfix.rewrite.writing import encoded

_STYLES = {"+": "green", "-": "red", "@": "cyan"}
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
    old, new = io.BytesIO(before or b"").readlines(), io.BytesIO(after).readlines()
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, old_name, _header_name(f"b/{name}"))
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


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
        old, new = (source.text.removesuffix("\n").split("\n") if source.text else [] for source in (before, after))
        lines = list(difflib.unified_diff(old, new, lineterm=""))[2:]
        if lines:
            title = visible(layout.relative(after.path)) + ("" if old else " (new file)")
            styled = (Text(visible(line.expandtabs(4)), _STYLES.get(line[0], "")) for line in lines)
            console.print(Text("\n").join([Text(title, "bold"), *styled]), soft_wrap=True)
