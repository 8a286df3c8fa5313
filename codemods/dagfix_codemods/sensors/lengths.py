"""A number of seconds, as code and in words."""

from dataclasses import dataclass

from dagfix.analysis.flow.durations import DAY, HOUR, MINUTE


@dataclass(frozen=True)
class Timeout:
    seconds: int
    replaces: str = ""
    """The bound that it takes over, in words."""


def as_factors(seconds: int) -> list[int]:
    """As people write it: 2 * 60 * 60. A `timedelta` would need Airflow 2.7, and an import."""
    for unit, factors in ((DAY, [24, 60, 60]), (HOUR, [60, 60]), (MINUTE, [60])):
        if seconds % unit == 0:
            return factors if seconds == unit else [seconds // unit, *factors]
    return [seconds]


def in_words(seconds: float) -> str:
    units = ((DAY, "day"), (HOUR, "hour"), (MINUTE, "minute"))
    if seconds > HOUR and seconds % HOUR and seconds % MINUTE == 0:
        return f"{in_words(seconds - seconds % HOUR)} {in_words(seconds % HOUR)}"
    whole = ((unit, name) for unit, name in units if seconds % unit == 0 and seconds != unit * (unit == DAY))
    unit, name = next(whole, (1, "second"))
    return f"{seconds / unit:g} {name}{'' if seconds == unit else 's'}"
