"""Applies edits to a text."""

from bisect import bisect_left, insort
from collections.abc import Iterable

from dagfix.rewrite.engine.change import Edit


def splice(text: str, edits: Iterable[Edit]) -> str:
    """Equal edits count once. Insertions at one place keep their order."""
    pieces: list[str | int] = []
    position = 0
    for edit in sorted(dict.fromkeys(edits), key=lambda edit: (edit.start, edit.end)):
        if edit.start < position:
            raise ValueError(f"edits overlap in {edit.path}")
        pieces.append(text[position : edit.start])
        if edit.start == len(text) and _is_new_line(edit) and "".join(map(_text, pieces))[-1:] not in ("", "\n"):
            pieces.append("\n")
        pieces += [edit.text] if edit.blank_lines is None else [edit.blank_lines, edit.text, edit.blank_lines]
        position = edit.end
    pieces.append(text[position:])
    result = _joined(pieces)
    return result.removesuffix("\n") if text and not text.endswith("\n") else result


def _is_new_line(edit: Edit) -> bool:
    return edit.text.endswith("\n") and not edit.text.startswith("\n")


def _text(piece: str | int) -> str:
    return piece if isinstance(piece, str) else ""


def _joined(pieces: list[str | int]) -> str:
    """A number is a junction: the longest run of blank lines that meets there stands for all of them."""
    paragraphs = [""]
    gaps = [0]
    pending: list[str] = []
    for piece in pieces:
        if isinstance(piece, str):
            pending.append(piece)
        else:
            paragraphs[-1] = "".join(pending)
            paragraphs.append("")
            gaps.append(piece)
            pending = []
    paragraphs[-1] = "".join(pending)
    if len(paragraphs) == 1:
        return paragraphs[0]
    result: list[str] = []
    gap = 0
    for index, (paragraph, wanted) in enumerate(zip(paragraphs, gaps, strict=True)):
        lines = paragraph.removesuffix("\n").split("\n") if paragraph else []
        filled = [number for number, line in enumerate(lines) if line.strip(" \t")]
        if not filled:
            gap = max(gap, wanted, len(lines))
            continue
        first = filled[0] if index else 0
        last = filled[-1] if index < len(paragraphs) - 1 else len(lines) - 1
        if result and not _opens_block(result[-1]):
            result += [""] * max(gap, wanted, first)
        result += lines[first : last + 1]
        gap = len(lines) - 1 - last
    return "".join(line + "\n" for line in result)


def _opens_block(line: str) -> bool:
    return line.rstrip().endswith(":") and not line.lstrip().startswith("#")


class Claims:
    """The ranges that accepted changes edit in one file."""

    def __init__(self) -> None:
        self._ranges: list[tuple[int, int]] = []
        self._edits: set[Edit] = set()

    def conflicts(self, edit: Edit) -> bool:
        if edit in self._edits:
            return False
        position = bisect_left(self._ranges, (edit.start, edit.end))
        neighbours = self._ranges[max(position - 1, 0) : position + 1]
        return any(start < edit.end and edit.start < end for start, end in neighbours)

    def add(self, edit: Edit) -> None:
        self._edits.add(edit)
        insort(self._ranges, (edit.start, edit.end))


def trimmed(edit: Edit, old: str) -> Edit:
    """Less what its text shares, at either end, with the text that it replaces."""
    new = edit.text
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    return Edit(edit.path, edit.start + head, edit.end - tail, new[head : len(new) - tail])


def _shared_start(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((position for position, (left, right) in pairs if left != right), min(len(one), len(other)))
