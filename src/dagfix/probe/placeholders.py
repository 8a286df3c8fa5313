"""Stand-ins for values that nobody supplied. Each is its own name, so two loads agree and two keys never do."""

from __future__ import annotations

import json
import re
import zlib
from typing import Any, Iterator

_PREFIX = "placeholder_"

WORKING_FOLDER = "working folder"
"""A guess of this name is not for a value, but for where Airflow runs."""
guesses: dict[str, Any] = {}
"""By a placeholder's name: what to hand out instead, since a file did not load with it."""
made: list[str] = []
read: dict[str, tuple[str, str, str]] = {}
"""By the placeholder that each has or would get: kind, key and how it was first answered."""
DEFAULTS_OF_ENTRIES = "defaults of entries"
"""As a guess, it makes a JSON placeholder lack each key that is read with a default."""


def name_for(key: str) -> str:
    plain = re.sub(r"\W", "_", key, flags=re.ASCII)
    return _PREFIX + plain + ("" if plain == key else f"_{_number(key)}")


def _number(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace")) % 9973


class Text(str):
    """Also serves as a number."""

    def __int__(self) -> int:
        # A migration may rename the task that an XCom comes from.
        return 2 + _number(re.sub(r"<task [^<>]*>", "", self)) % 20

    def __float__(self) -> float:
        return float(int(self))

    def split(self, sep: str | None = None, maxsplit: Any = -1) -> list[str]:
        parts = guesses.get(self + ".split", 1)
        return [self] if parts == 1 else [make(f"{self}_{index}") for index in range(parts)]


class Json(Text):
    """A JSON value of unknown shape: text, a list of two, and an object that has every key."""

    def __index__(self) -> int:
        return int(self)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return str.__getitem__(self, key)
        name = f"{self}_{name_for(str(key))[len(_PREFIX) :]}"
        if not self.startswith("<"):  # not a run's conf or an XCom
            read.setdefault(name, ("entry", str(key), "placeholder"))
        return make(name, Json)

    def __iter__(self) -> Iterator[Any]:
        return iter([self[0], self[1]])

    def get(self, key: Any, default: Any = None) -> Any:
        if default is not None:
            read.setdefault(DEFAULTS_OF_ENTRIES, ("entry", "", "default"))
        return default if default is not None and DEFAULTS_OF_ENTRIES in guesses else self[key]

    def keys(self) -> list[str]:
        return [f"{self}_key"]

    def values(self) -> list[Any]:
        return [self["key"]]

    def items(self) -> list[tuple[str, Any]]:
        return [(f"{self}_key", self["key"])]


class _Guessed(str):
    """Also where it is decoded as JSON, and is none, it stays itself."""


def make(name: str, kind: type[Text] = Text) -> Any:
    """A `Text` stands for a stored value, which is a string; a `Json` stands for a decoded one."""
    made.append(name)
    guess = guesses.get(name, name)
    if guess == name:
        return kind(name)
    if kind is Json:
        return guess
    return _Guessed(guess) if isinstance(guess, str) else json.dumps(guess)


def let_json_decode_them() -> None:
    decode = json.JSONDecoder.decode

    def decode_or_stand_in(self: json.JSONDecoder, text: str, *args: Any) -> Any:
        if isinstance(text, Text):
            return make(str.__str__(text), Json)
        try:
            return decode(self, text, *args)
        except ValueError:
            if isinstance(text, _Guessed):
                return Json(text)
            raise

    setattr(json.JSONDecoder, "decode", decode_or_stand_in)  # noqa: B010
