"""Keeps real values, and all that is made from them, out of what dagfix says.

Code can turn a value into anything, so no search for it can hold. A text is shown only if it is known to come from
elsewhere: it is a constant of the source, or a *blind* load, which gets placeholders for the real values, gives it too.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from dagfix.evidence.sandbox.process import Message


class Origin:
    """What is known of the texts in one load's answer."""

    def __init__(self, answer: Message, load_blind: Callable[[], Message] | None) -> None:
        """`load_blind` is None if the file read no real value. It is called only if a text is in doubt."""
        self.has_values = load_blind is not None
        self.constants = _segments(answer.get("source_texts", ()))
        self._load_blind = load_blind or (lambda: answer)

    @cached_property
    def blind(self) -> Message:
        return self._load_blind()

    @cached_property
    def blind_names(self) -> set[str]:
        return _segments(self.blind.get("own_names", ()))

    @cached_property
    def blind_fields(self) -> set[tuple[str, str, str]]:
        """The DAG or task, the field, and its value."""
        return {field for dag in (self.blind.get("description") or {}).values() for field in _fields(dag)}

    @cached_property
    def patterns(self) -> list[re.Pattern[str]]:
        """The blind load's names that hold a placeholder, with a gap in its place. The most telling come first."""
        made = sorted(self.blind.get("loaded", {}).get("placeholders", ()), key=len, reverse=True)
        gap = re.compile("|".join(f"{re.escape(name)}(?:_key)?" for name in made) or "(?!)", re.IGNORECASE)
        split = (pieces for name in self.blind_names if len(pieces := gap.split(name)) > 1)
        ranked = sorted(split, key=lambda pieces: (-len("".join(pieces)), pieces))
        return [re.compile("(.+)".join(map(re.escape, pieces))) for pieces in ranked]


class Veil:
    def __init__(self, origins: Sequence[Origin], aliases: dict[str, int]) -> None:
        """`aliases` numbers what is hidden, so that two tasks stay two. One run shares it."""
        self._origins, self._aliases = origins, aliases
        self.drawn = any(origin.has_values for origin in origins)

    def __or__(self, other: "Veil") -> "Veil":
        return Veil([*self._origins, *other._origins], self._aliases)

    def hide(self, name: str) -> str:
        """For an id or a key, or several that dots join: `wait_acme` becomes `wait_***1`."""
        return ".".join(map(self._segment, name.split("."))) if self.drawn else name

    def hide_field(self, name: str) -> str:
        """A field's name may hold a key, as `params['acme']` does."""
        if not self.drawn or "['" not in name:
            return name
        is_known = any(name == field for origin in self._origins for _, field, _ in origin.blind_fields)
        return name if is_known else f"{name.partition('[')[0]}[***]"

    def shows(self, owner: str, field: str, value: str) -> bool:
        """Whether this value of a DAG's or a task's field owes nothing to a real one."""
        return not self.drawn or any((owner, field, value) in origin.blind_fields for origin in self._origins)

    def agrees(self, pick: Callable[[Message], object], value: object) -> bool:
        """Whether this part of the probe's answer owes nothing to a real value."""
        return not self.drawn or any(pick(origin.blind) == value for origin in self._origins)

    def _segment(self, text: str) -> str:
        origins = self._origins
        if any(text in origin.constants for origin in origins) or any(text in each.blind_names for each in origins):
            return text
        matches = (pattern.fullmatch(text) for origin in origins for pattern in origin.patterns)
        found = next(filter(None, matches), None)
        for start, end in reversed(found.regs[1:]) if found else [(0, len(text))]:
            number = self._aliases.setdefault(text[start:end], len(self._aliases) + 1)
            text = f"{text[:start]}***{number}{text[end:]}"
        return text


def _segments(names: Sequence[str]) -> set[str]:
    return {"", *(segment for name in names for segment in name.split("."))}


def _fields(dag: Message) -> Iterator[tuple[str, str, str]]:
    owners = {dag["dag_id"]: dag, **{f"{dag['dag_id']}.{task_id}": task for task_id, task in dag["tasks"].items()}}
    for owner, facts in owners.items():
        yield from ((owner, name, value) for part in ("fields", "reads") for name, value in facts[part].items())
        for name, choices in facts["hidden"].items():
            yield from ((owner, in_other_runs(name), text) for text, _ in choices)
        if facts.get("subdag"):
            yield from _fields(facts["subdag"])


def in_other_runs(field: str) -> str:
    """The name for what a template does in runs other than the imagined one."""
    return f"{field}[in other runs]"
