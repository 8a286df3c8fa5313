"""What a change that is made for parse time saves."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from dagfix.words import counted, duration

# Only to rank what was not measured beside what was.
_SECONDS_OF_A_LOOKUP, _SECONDS_OF_UNMEASURED_WORK = 0.01, 0.1


@dataclass(frozen=True)
class Saving:
    files: int
    """How many DAG files gain."""
    warm: float | None = None
    """Seconds in each pass of the DAG processor. None if no Airflow has measured it."""
    cold: float | None = None
    """Seconds at the start of each task of those files."""
    lookups: int = 0
    """Of Variables and Connections, in each pass."""
    pays_with: frozenset[str] = frozenset()
    """Libraries that leave a parse only if all the changes that name them are made. Each then has its share."""

    @classmethod
    def of_work(cls, files: int, seconds: float | None, lookups: int = 0) -> "Saving":
        """For work that the processor and a worker do alike."""
        return cls(files, seconds, None if seconds is None else seconds / max(files, 1), lookups)

    def times(self, factor: float) -> "Saving":
        return replace(self, warm=self.warm and self.warm * factor, cold=self.cold and self.cold * factor)

    @property
    def worth(self) -> float:
        unmeasured = 0 if self.lookups else self.files * _SECONDS_OF_UNMEASURED_WORK
        seconds = unmeasured if self.warm is None else self.warm + (self.cold or 0) / 10
        return seconds + self.lookups * _SECONDS_OF_A_LOOKUP

    def __str__(self) -> str:
        warm = [duration(self.warm)] * ((self.warm or 0) >= 0.0005) + [counted(self.lookups, "look-up")] * bool(
            self.lookups
        )
        cold = [f"{duration(self.cold)} at a task's start"] * ((self.cold or 0) >= 0.0005)
        return ", ".join([f"{' and '.join(warm)} in each pass"] * bool(warm) + cold)


def total(savings: Iterable[Saving]) -> Saving:
    """Its cold seconds are the mean over the files of the widest change."""
    parts = list(savings)
    files, timed = max((part.files for part in parts), default=0), [part for part in parts if part.warm is not None]
    cold = sum((part.cold or 0) * part.files for part in timed) / max(files, 1)
    warm = sum(part.warm or 0 for part in timed)
    return Saving(files, warm if timed else None, cold if timed else None, sum(part.lookups for part in parts))
