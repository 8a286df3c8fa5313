"""A file may fail on a placeholder that has the wrong form. The error hints at a better one."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from dagfix.evidence.sandbox.process import Message
from dagfix.probe.placeholders import WORKING_FOLDER

_FORMS: tuple[tuple[str, object], ...] = (
    (r"cron|timetable|schedule", "17 3 * * *"),
    (r"invalid literal for int|could not convert|timedelta|unsupported operand|not supported between|\bint\b", 3),
    (r"time ?zone", "UTC"),
    (r"time data|isoformat|parse string|ParserError|\bdate", "2024-02-03"),
    (r"\burl\b|endpoint|scheme", "https://placeholder.invalid"),
    (r"region", "us-east-1"),
    (r"unexpected keyword|invalid arguments|must be a (dict|mapping)|update sequence|'Json'", {}),
    (r"malformed node|'Json'|must be a list", []),
    (r"truth value|\bbool", "False"),
    (r"KeyError", "prod"),
    (r"KeyError", "dev"),
)
_NO_VALUE_HELPS = {"ImportError", "SyntaxError", "MemoryError"}
_SUSPECTS = 3
_MAX_GUESSES = 24

Guesses = dict[str, object]
"""By a placeholder's name: what to hand out instead."""


def guess_until_it_loads(
    load: Callable[[Guesses], Message], first_guesses: Guesses, folders: Sequence[Path]
) -> tuple[Message, Guesses]:
    """Tries other forms for the placeholders while that takes the file further."""
    answer = first = load(first_guesses)
    guesses = first_guesses
    tried: list[tuple[str, object]] = []
    while may_need_other_values(answer):
        fresh = (guess for guess in _guesses_for(answer["loaded"], folders) if guess not in tried)
        for name, value in islice(fresh, _MAX_GUESSES - len(tried)):
            tried.append((name, value))
            attempt = load({**guesses, name: value})
            if "loaded" in attempt and _got_further(answer["loaded"]["failure"], attempt["loaded"]["failure"]):
                answer, guesses = attempt, {**guesses, name: value}
                break
        else:
            break
    failures = [each.get("loaded", {}).get("failure") for each in (first, answer)]
    is_stuck = "network" not in answer and all(failures) and failures[0].get("site") == failures[1].get("site")
    return (first, first_guesses) if is_stuck else (answer, guesses)


def may_need_other_values(answer: Message) -> bool:
    failure = answer.get("loaded", {}).get("failure")
    return bool(failure) and "network" not in answer and _NO_VALUE_HELPS.isdisjoint(failure["kinds"])


def _got_further(old: Message, new: Message | None) -> bool:
    if new is None:
        return True
    if old.get("site") == new.get("site"):
        return bool(old["message"] != new["message"])
    same_file = old.get("site") and new.get("site") and old["site"][0] == new["site"][0]
    return not same_file or bool(new["site"][1] > old["site"][1] or "placeholder_" in new["message"])


def _guesses_for(loaded: Message, folders: Sequence[Path]) -> Iterator[tuple[str, object]]:
    """A placeholder's name and a value to try in its place, likeliest first."""
    failure = loaded["failure"]
    if "NameError" in failure["kinds"]:
        return
    text = f"{failure['kinds'][0]}: {failure['message']}"
    named = [name for name in loaded["placeholders"] if name in text]
    suspects = sorted(named, key=len, reverse=True)[:1] or loaded["placeholders"][:_SUSPECTS]
    if "FileNotFoundError" in failure["kinds"]:
        yield from _folders(text, {**{name: name for name in named}, **loaded["unset"]}, folders)
    elif "NoneType" in text or "None" in text.split():
        unset = [name for name, default in reversed(loaded["unset"].items()) if not default]
        yield from ((name, name) for name in unset[: 2 * _SUSPECTS])
    elif unpacked := re.search(r"unpack \(expected (\d+)|index out of range", text):
        yield from ((f"{name}.split", int(unpacked[1] or 5)) for name in suspects)
    else:
        yield from ((name, form) for hint, form in _FORMS if re.search(hint, text, re.I) for name in suspects)


def _folders(text: str, values: dict[str, str], folders: Sequence[Path]) -> Iterator[tuple[str, object]]:
    """A value such as /opt/airflow/dags says where the project is deployed. Here it is somewhere else."""
    missing = re.search(r"'(.*)'$", text)
    if missing and not os.path.isabs(missing[1]):
        yield from ((WORKING_FOLDER, str(folder)) for folder in folders if (folder / missing[1]).exists())
    for name, value in values.items():
        if missing and len(value) > 1 and missing[1].startswith(value):
            rest = missing[1].removeprefix(value)
            for folder in folders:
                if rest.strip("/") and (folder / rest.lstrip("/")).exists():
                    yield name, str(folder) + ("" if rest.startswith("/") else "/")
