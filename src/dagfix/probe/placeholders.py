"""Stand-ins for values that nobody supplied. Each is its own name, so two loads agree and two keys never do."""

from __future__ import annotations

import json
import re
import zlib
from typing import Any, Iterator

_PREFIX = "placeholder_"

guesses: dict[str, Any] = {}
"""By a placeholder's name: what to hand out instead, since a file did not load with it."""
made: list[str] = []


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
        return make(f"{self}_{name_for(str(key))[len(_PREFIX) :]}", Json)

    def __iter__(self) -> Iterator[Any]:
        return iter([self[0], self[1]])

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key]

    def keys(self) -> list[str]:
        return [f"{self}_key"]

    def values(self) -> list[Any]:
        return [self["key"]]

    def items(self) -> list[tuple[str, Any]]:
        return [(f"{self}_key", self["key"])]


def make(name: str, kind: type[Text] = Text) -> Any:
    """A `Text` stands for a stored value, which is a string; a `Json` stands for a decoded one."""
    made.append(name)
    guess = guesses.get(name, name)
    if guess == name:
        return kind(name)
    return guess if kind is Json or isinstance(guess, str) else json.dumps(guess)


def let_json_decode_them() -> None:
    decode = json.JSONDecoder.decode

    def decode_or_stand_in(self: json.JSONDecoder, text: str, *args: Any) -> Any:
        return make(str.__str__(text), Json) if isinstance(text, Text) else decode(self, text, *args)

    setattr(json.JSONDecoder, "decode", decode_or_stand_in)  # noqa: B010
