"""A file's bytes as text, and back again in the form in which it was saved."""

import io
import re
import tokenize
from dataclasses import dataclass, replace
from pathlib import Path

from dagfix.project.matching import LineMatcher

_LINE_END = re.compile(r"\r\n?|\n")


@dataclass(frozen=True)
class Source:
    """A text file. `text` has only LF line ends and no BOM, so no codemod needs to know about either."""

    path: Path
    text: str
    encoding: str = "utf-8"
    saved: bytes | None = None
    """What is on disk; None for a file that a change creates."""

    @classmethod
    def decode(cls, path: Path, data: bytes) -> "Source":
        """Raises SyntaxError or UnicodeError for bytes that Python would not read either."""
        encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
        return cls.from_bytes(path, data, encoding)

    @classmethod
    def from_bytes(cls, path: Path, data: bytes, encoding: str) -> "Source":
        text = data.decode(encoding)
        return cls(path, _LINE_END.sub("\n", text) if "\r" in text else text, encoding, data)

    def with_text(self, text: str) -> "Source":
        return replace(self, text=text)

    def encode(self) -> bytes:
        """The bytes to write. Untouched lines keep their own line end; new ones get the commonest."""
        if self.saved is None or b"\r" not in self.saved:
            return self.text.encode(self.encoding)
        saved = self.saved.decode(self.encoding)
        saved_ends = _LINE_END.findall(saved)
        lines = self.text.split("\n")
        ends = [max(("\n", "\r\n", "\r"), key=saved_ends.count)] * (len(lines) - 1)
        if len(set(saved_ends)) > 1:
            matcher = LineMatcher(_LINE_END.split(saved)[:-1], lines[:-1])
            for old, new, size in matcher.get_matching_blocks():
                ends[new : new + size] = saved_ends[old : old + size]
        return "".join(line + end for line, end in zip(lines, [*ends, ""], strict=True)).encode(self.encoding)


@dataclass(frozen=True)
class Unreadable:
    """A file that dagfix cannot analyse. It may still use any name that its text contains."""

    path: Path
    line: int
    cause: str
    text: str = ""
