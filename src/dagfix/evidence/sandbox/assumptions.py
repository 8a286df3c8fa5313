"""Other values for what a file reads, under which it may take other branches."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations, product
from typing import NamedTuple

from dagfix.evidence.sandbox.compared_values import Tests
from dagfix.evidence.sandbox.process import Message
from dagfix.words import some


class Setting(NamedTuple):
    """Something that a parse or a template read."""

    name: str
    """That of its placeholder."""
    kind: str
    """"variable", "connection", "environment", or "entry" of a JSON placeholder."""
    key: str
    how: str
    """How it was answered: "value", "default" or "placeholder"."""


class Given(NamedTuple):
    setting: Setting
    value: str
    """The setting's own name stands for a placeholder."""

    @property
    def is_placeholder(self) -> bool:
        return self.value == self.setting.name

    def __str__(self) -> str:
        """Only for a key that the source spells out."""
        return f"{self.setting.key}={'(any other value)' if self.is_placeholder else repr(self.value)}"


Assumption = tuple[Given, ...]


def settings_in(answer: Message) -> list[Setting]:
    return [Setting(name, *read) for name, read in answer.get("settings", {}).items()]


def in_words(assumption: Iterable[Given]) -> str:
    return some(sorted(set(map(str, assumption))), 4)


def assumptions(tested: Mapping[Setting, Tests], thorough: bool) -> Iterator[Assumption]:
    """First all settings change at once, which takes the fewest loads. `thorough` adds each alone, and in pairs."""
    choices = [found for setting, tests in tested.items() if (found := _choices(setting, tests))]
    for index in range(max(map(len, choices), default=0)):
        yield tuple(found[index] for found in choices if index < len(found))
    if thorough:
        choices += [[Given(each, "")] for each, tests in tested.items() if tests.for_truth and each.how != "default"]
        for count in (1, 2):
            yield from (given for chosen in combinations(choices, count) for given in product(*chosen))


def _choices(setting: Setting, tests: Tests) -> list[Given]:
    """They never depend on a real value, or the list of what was tried would give it away."""
    in_force = tests.defaults if setting.how == "default" else set()
    values = [value for value in tests.values if value not in in_force]
    if tests.for_truth and not tests.values and setting.how != "placeholder":
        values.append("true")
    if len(tests.values) == 1 and (setting.how == "value" or not values):
        values.append(setting.name)
    return [Given(setting, value) for value in values]
