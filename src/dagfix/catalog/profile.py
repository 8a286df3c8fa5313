"""The answers that the catalog gives about a class."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from dagfix.catalog.ancestry import Ancestry
from dagfix.catalog.facts import CONFIGURED, REQUIRED, UNKNOWN
from dagfix.catalog.keywords import ConstructorChain
from dagfix.catalog.reader import Qualify, adds_nothing, read_class
from dagfix.catalog.reschedule import reschedule_blocker

_CLOCK_SENSORS = frozenset(
    {"TimeDeltaSensor", "DateTimeSensor", "TimeSensor", "TimeSensorAsync", "DayOfWeekSensor", "WaitSensor"}
)


@dataclass(frozen=True, repr=False)
class ClassProfile:
    """A class with all that it inherits. Each answer holds in every Airflow version under consideration."""

    # The class in each of those versions, newest first.
    variants: tuple[Ancestry, ...]

    def __repr__(self) -> str:
        return f"<ClassProfile {self.name}>"

    @property
    def name(self) -> str:
        return self.variants[0].facts.name

    @cached_property
    def lineage(self) -> tuple[str, ...]:
        """Short class names, itself first."""
        return tuple(dict.fromkeys(facts.name for variant in self.variants for facts in variant.order))

    @property
    def complete(self) -> bool:
        """Whether every base is known."""
        return all(variant.complete for variant in self.variants)

    @property
    def is_operator(self) -> bool:
        return self._inherits("BaseOperator")

    @property
    def is_sensor(self) -> bool:
        return self._inherits("BaseSensorOperator")

    @property
    def is_hook(self) -> bool:
        return self._inherits("BaseHook")

    @property
    def waits_for_clock(self) -> bool:
        return self.is_sensor and not _CLOCK_SENSORS.isdisjoint(self.lineage)

    @cached_property
    def template_fields(self) -> frozenset[str]:
        return _common(frozenset(variant.listed("template_fields")) for variant in self.variants) - {UNKNOWN}

    @cached_property
    def template_ext(self) -> tuple[str, ...]:
        endings = (ending for variant in self.variants for ending in variant.listed("template_ext"))
        return tuple(ending for ending in dict.fromkeys(endings) if ending != UNKNOWN)

    @cached_property
    def rendered_arguments(self) -> frozenset[str]:
        """Keywords that can take a template in place of their value, in any call."""
        return _common(chain.rendered(None) for chain in self._chains)

    def rendered_arguments_with(self, given: Collection[str]) -> frozenset[str]:
        """The same for a call that is known to get no keywords but these, `default_args` included.

        This adds a few, such as FileSensor's `filepath`, that only a rare option makes the constructor look at.
        """
        return _common(chain.rendered(given) for chain in self._chains)

    def is_rendered_in_some_version(self, keyword: str) -> bool:
        return any(keyword in chain.rendered(None) for chain in self._chains)

    @cached_property
    def parameters(self) -> Mapping[str, str | None]:
        """Every keyword that the constructors take, with the source of its default if that is a literal."""
        return _agreed(chain.defaults() for chain in self._chains)

    @cached_property
    def required(self) -> frozenset[str]:
        return frozenset(
            keyword for chain in self._chains for keyword, default in chain.defaults().items() if default == REQUIRED
        )

    @property
    def takes_only_its_parameters(self) -> bool:
        """Whether any other keyword is known to reach `BaseOperator`, which refuses it."""
        return self.is_operator and all(chain.passes_the_rest_on() for chain in self._chains)

    def forwards(self, keyword: str) -> bool:
        """Whether a keyword given in the call reaches the base class that declares it, unchanged."""
        return all(chain.forwards(keyword) for chain in self._chains)

    @cached_property
    def presets(self) -> Mapping[str, str | None]:
        """Keywords that the class itself supplies, with their source if that is a literal.

        A default that only reads the site's configuration, as most of `deferrable` do, is not one.
        """
        return _agreed(chain.presets() for chain in self._chains)

    @cached_property
    def reschedule_blocker(self) -> str | None:
        """Why `mode="reschedule"` is unsafe for this sensor, in plain words."""
        if not self.is_sensor:
            return None
        return next(filter(None, map(reschedule_blocker, self.variants)), None)

    @cached_property
    def _chains(self) -> tuple[ConstructorChain, ...]:
        return tuple(ConstructorChain(variant) for variant in self.variants)

    def _inherits(self, *names: str) -> bool:
        return all(variant.inherits(*names) for variant in self.variants)


def profile_of(node: ast.ClassDef, bases: Sequence[ClassProfile | None], qualify: Qualify) -> ClassProfile:
    """Profiles a class from its source.

    `bases` has one entry for each of `node.bases`, None where it could not be resolved. `qualify` gives the dotted
    origin of a name or attribute expression, or None.
    """
    facts = read_class(node, qualify)
    kept = [base for written, base in zip(node.bases, bases, strict=True) if not adds_nothing(written, qualify)]
    count = max((len(base.variants) for base in kept if base), default=1)
    return ClassProfile(
        tuple(
            Ancestry(facts, tuple(base.variants[min(index, len(base.variants) - 1)] if base else None for base in kept))
            for index in range(count)
        )
    )


def _common(sets: Iterable[frozenset[str]]) -> frozenset[str]:
    first, *others = sets
    return first.intersection(*others)


def _agreed(mappings: Iterable[Mapping[str, str]]) -> dict[str, str | None]:
    """Every key, with its value where that is a literal on which the mappings agree."""
    merged: dict[str, str] = {}
    for mapping in mappings:
        for keyword, source in mapping.items():
            if merged.setdefault(keyword, source) != source:
                merged[keyword] = UNKNOWN
    return {key: None if source in (UNKNOWN, CONFIGURED, REQUIRED) else source for key, source in merged.items()}
