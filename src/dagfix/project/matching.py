"""Matches the lines of two versions of a file."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from difflib import Match, SequenceMatcher


class LineMatcher(SequenceMatcher[str]):
    """Pairs the lines that each side has once, and leaves only the gaps between them to difflib.

    Alone, difflib takes quadratic time on a generated file with thousands of evenly spread changes.
    """

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__(None, old, new)
        self.old = old
        self.new = new

    def get_matching_blocks(self) -> list[Match]:
        blocks: list[Match] = []

        def add(a: int, b: int, size: int) -> None:
            if blocks and (blocks[-1].a + blocks[-1].size, blocks[-1].b + blocks[-1].size) == (a, b):
                last = blocks.pop()
                blocks.append(Match(last.a, last.b, last.size + size))
            elif size:
                blocks.append(Match(a, b, size))

        a = b = 0
        for next_a, next_b in (*self._anchors(), (len(self.old), len(self.new))):
            old, new = self.old[a:next_a], self.new[b:next_b]
            for match in (
                [Match(0, 0, len(old))] if old == new else SequenceMatcher(None, old, new).get_matching_blocks()
            ):
                add(a + match.a, b + match.b, match.size)
            add(next_a, next_b, int(next_a < len(self.old)))
            a, b = next_a + 1, next_b + 1
        return [*blocks, Match(len(self.old), len(self.new), 0)]

    def _anchors(self) -> list[tuple[int, int]]:
        """The longest run of unique lines that both sides have in the same order."""
        in_old, in_new = Counter(self.old), Counter(self.new)
        position = {line: b for b, line in enumerate(self.new) if in_old[line] == 1 == in_new[line]}
        run_ends: list[tuple[int, int]] = []
        previous: dict[tuple[int, int], tuple[int, int] | None] = {}
        for a, line in enumerate(self.old):
            if line in position:
                pair = a, position[line]
                length = bisect_left(run_ends, pair[1], key=lambda end: end[1])
                previous[pair] = run_ends[length - 1] if length else None
                run_ends[length : length + 1] = [pair]
        run = run_ends[-1:]
        while run and (before := previous[run[-1]]):
            run.append(before)
        return run[::-1]


def line_map(text: str, other: str) -> Callable[[int], int]:
    """Where each line of a text is in another version of it, however indented. A changed line maps to its place."""
    if text == other:
        return lambda line: line
    matcher = LineMatcher(*([line.strip() for line in one.split("\n")] for one in (other, text)))
    matches = [Match(0, 0, 0), *matcher.get_matching_blocks()]

    last = other.removesuffix("\n").count("\n") + 1

    def mapped(line: int) -> int:
        position = bisect_right(matches, line - 1, key=lambda match: match.b) - 1
        match, following = matches[position], matches[min(position + 1, len(matches) - 1)]
        return max(1, min(match.a + line - match.b, max(following.a, match.a + match.size), last))

    return mapped
