"""What each release of Airflow needs around it."""

import datetime
from dataclasses import dataclass

# An Airflow may not start with libraries that came later, so it gets those of a day soon after its last patch.
# Each row: that day, and the first and last minor version of Python 3 that it runs on.
_RELEASES = {
    (2, 0): ("2021-04-30", 8, 8),
    (2, 1): ("2021-09-30", 8, 8),
    (2, 2): ("2022-04-15", 8, 9),
    (2, 3): ("2022-08-31", 8, 10),
    (2, 4): ("2022-11-30", 8, 10),
    (2, 5): ("2023-04-15", 8, 10),
    (2, 6): ("2023-07-20", 8, 10),
    (2, 7): ("2023-11-15", 8, 11),
    (2, 8): ("2024-04-01", 8, 11),
    (2, 9): ("2024-07-31", 8, 12),
    (2, 10): ("2025-02-28", 8, 12),
    (2, 11): ("2026-03-31", 10, 12),
    (3, 0): ("2025-09-15", 10, 12),
    (3, 1): ("2026-03-31", 10, 13),
    (3, 2): ("2026-06-30", 10, 14),
    (3, 3): (None, 10, 14),
}
_NEWER = (None, 11, 14)
_MONTHS_LATER = (0, 4, 8, 14, 24, 36)


@dataclass(frozen=True)
class AirflowVersion:
    version: str
    """As the user gave it: "3", "2.11" or "2.6.3"."""

    @property
    def requirement(self) -> str:
        return f"apache-airflow=={self.version}" + (".*" if self.version.count(".") < 2 else "")

    @property
    def pythons(self) -> list[str]:
        """Those that it runs on, the newest first."""
        _, first, last = self._row
        return [f"3.{minor}" for minor in range(last, first - 1, -1)]

    @property
    def days(self) -> list[str | None]:
        """Its own day, and then ever later ones. None stands for today."""
        if (own := self._row[0]) is None:
            return [None]
        later = (datetime.date.fromisoformat(own) + datetime.timedelta(30 * months) for months in _MONTHS_LATER)
        return [*(day.isoformat() for day in later if day < datetime.date.today()), None]

    @property
    def _row(self) -> tuple[str | None, int, int]:
        major, minor = (int(number) for number in f"{self.version}.11".split(".")[:2])
        return _RELEASES.get((major, minor), _NEWER)
