"""A number of seconds, as code and in words."""

from dagfix.analysis.flow.durations import DAY, HOUR, MINUTE


def as_code(seconds: int) -> str:
    """A `timedelta` would need Airflow 2.7, and an import."""
    for unit, code in ((DAY, "24 * 60 * 60"), (HOUR, "60 * 60"), (MINUTE, "60")):
        if seconds % unit == 0:
            return code if seconds == unit else f"{seconds // unit} * {code}"
    return str(seconds)


def in_words(seconds: float) -> str:
    units = ((DAY, "day"), (HOUR, "hour"), (MINUTE, "minute"))
    whole = ((unit, name) for unit, name in units if seconds % unit == 0 and seconds != unit * (unit == DAY))
    unit, name = next(whole, (1, "second"))
    return f"{seconds / unit:g} {name}{'' if seconds == unit else 's'}"
