"""Loads a file with the same answers on both sides and every time, and finds answers with which it loads."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Protocol

from dagfix.evidence.options import EvidenceOptions
from dagfix.evidence.sandbox.assumptions import Assumption, Given
from dagfix.evidence.sandbox.failures import failure_in
from dagfix.evidence.sandbox.guesses import Guesses, guess_until_it_loads, may_need_other_values
from dagfix.evidence.sandbox.loads import Load
from dagfix.evidence.sandbox.process import Message
from dagfix.evidence.sandbox.scratch import Side
from dagfix.evidence.sandbox.source_facts import SourceFacts
from dagfix.evidence.sandbox.veil import Origin, Veil

_TRIES_FOR_A_DAG, _TRIES_AFTER_A_FAILURE = 12, 3


class Probed(Protocol):
    """The sandbox, as the loader needs it."""

    options: EvidenceOptions
    first_side: Side
    source: SourceFacts

    def ask(self, side: Side, path: str, **request: object) -> Message: ...

    def processor(self, side: Side) -> Message: ...


@dataclass
class Seen:
    """Over the whole run."""

    lookups: bool = False
    placeholders: set[tuple[str, str]] = field(default_factory=set)
    """Kind and key."""
    assumed: set[Given] = field(default_factory=set)


class Loader:
    def __init__(self, sandbox: Probed, root: Path, folders: Sequence[Path]) -> None:
        """`folders` are those that a path in a Variable may mean."""
        self.seen = Seen()
        self._sandbox, self._root, self._folders = sandbox, root, folders
        self._now = time.time()
        self._guesses: dict[tuple[str, Assumption], Guesses] = {}
        self._helpful: Guesses = {}
        self._known_imports: dict[str, str] = {}
        self._aliases: dict[str, int] = {}

    def guesses(self, path: str, assuming: Assumption = ()) -> Guesses:
        if (path, assuming) not in self._guesses:
            given = {each.setting.name: each.value for each in assuming}
            self._guesses[path, assuming] = (self.guesses(path) if assuming else self._helpful) | given
        return self._guesses[path, assuming]

    def load(
        self,
        side: Side,
        path: str,
        describe: bool,
        as_if_set: Collection[str] = (),
        assuming: Assumption = (),
        **request: object,
    ) -> Load:
        """Variables in `as_if_set` get a placeholder even where the read has a default."""
        request = {"describe": describe, "as_if_set": sorted(as_if_set), **request}
        return self._loaded(side, path, assuming, request, self._ask(side, path, self.guesses(path, assuming), request))

    def load_somehow(
        self, side: Side, path: str, describe: bool, assuming: Assumption = (), with_other_values: bool = True
    ) -> Load:
        """Tries other forms for the placeholders, then values that the code compares against, and keeps what works."""
        request: Message = {"describe": describe}
        answer, guesses = self._guess(side, path, self.guesses(path, assuming), request)
        if not assuming and _has_loaded(answer):
            self._helpful = self._helpful | {name: guesses[name] for name in guesses.keys() - self.guesses(path).keys()}
        for assumption in self._ways_to_a_dag(path, answer) if with_other_values and not assuming else ():
            attempt, its_guesses = self._guess(side, path, self.guesses(path, assumption), request)
            if _has_loaded(attempt) and attempt["loaded"]["dags"]:
                answer, guesses = attempt, its_guesses
                self.seen.assumed.update(assumption)
                break
        self._guesses[path, assuming] = guesses
        return self._loaded(side, path, assuming, request, answer)

    def _ways_to_a_dag(self, path: str, answer: Message) -> list[Assumption]:
        source, is_empty = self._sandbox.source, _has_loaded(answer) and not answer["loaded"]["dags"]
        if not (is_empty or may_need_other_values(answer)) or not source.may_build_dag(path):
            return []
        found = dict.fromkeys(islice(source.assumptions(path, answer, thorough=is_empty), 3 * _TRIES_FOR_A_DAG))
        return list(found)[: _TRIES_FOR_A_DAG if is_empty else _TRIES_AFTER_A_FAILURE]

    def _guess(self, side: Side, path: str, guesses: Guesses, request: Message) -> tuple[Message, Guesses]:
        return guess_until_it_loads(lambda tried: self._ask(side, path, tried, request), guesses, self._folders)

    def _ask(self, side: Side, path: str, guesses: Guesses, request: Message) -> Message:
        known = self._known_imports
        answer = self._sandbox.ask(
            side, path, job="load", now=self._now, known_imports=known, guesses=guesses, **request
        )
        self._known_imports = answer.get("names", {}).get("imports", self._known_imports)
        return answer

    def _loaded(self, side: Side, path: str, assuming: Assumption, request: Message, answer: Message) -> Load:
        of_plugins = self._sandbox.processor(side)["asked"]
        asked = [*(answer.get("all_asked") or answer.get("loaded", {}).get("asked", [])), *of_plugins]
        guesses = self.guesses(path, assuming)

        def load_blind() -> Message:
            blind = {**request, "blind": True, "blind_parent": any(how == "value" for _, _, how in of_plugins)}
            return self._guess(side, path, guesses, blind)[0]

        has_values = "loaded" not in answer or any(how == "value" for _, _, how in asked)
        veil = Veil(
            [Origin(answer, (load_blind if "loaded" in answer else dict) if has_values else None)], self._aliases
        )
        self.seen.lookups |= any(kind != "environment" for kind, _, _ in asked)
        if side == self._sandbox.first_side and not assuming and not request.get("as_if_set"):
            self.seen.placeholders.update((kind, veil.hide(key)) for kind, key, how in asked if how == "placeholder")
        return Load(answer, failure_in(answer, veil, self._sandbox.options, str(self._root)), veil)


def _has_loaded(answer: Message) -> bool:
    return "loaded" in answer and not answer["loaded"]["failure"]
