"""Patterns in the style of `.gitignore`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Globs:
    rules: tuple[tuple[re.Pattern[str], bool], ...]

    @classmethod
    def parse(cls, lines: Iterable[str]) -> "Globs":
        """Invalid lines match nothing, as in git."""
        rules = []
        for line in lines:
            from pathspec import GitIgnoreSpec

            try:
                patterns = GitIgnoreSpec.from_lines([line]).patterns
            except (ValueError, re.error):
                continue
            rules += [(found.regex, bool(found.include)) for found in patterns if found.regex]
        return cls(tuple(reversed(rules)))

    def verdict(self, relative: str) -> bool | None:
        """What the last matching line says: False after a `!`, None if none matches. A folder ends in a slash."""
        for pattern, matches in self.rules:
            if pattern.search(relative):
                return matches
        return None
