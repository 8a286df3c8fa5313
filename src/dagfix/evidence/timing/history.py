"""The timings of earlier runs of `dagfix measure`, in `.dagfix/history.sqlite`."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from dagfix.errors import DagfixError
from dagfix.evidence.results import Cost, DagFacts, Estimate, NetworkAttempt, Parse, Site
from dagfix.project.state import state_folder, state_path

_FILE_NAME = "history.sqlite"
_VERSION = 1
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (
    id INTEGER PRIMARY KEY, started TEXT NOT NULL, environment TEXT NOT NULL, floor_cpu_seconds REAL NOT NULL
);
CREATE TABLE IF NOT EXISTS files (
    run INTEGER NOT NULL REFERENCES runs, path TEXT NOT NULL, seconds REAL NOT NULL,
    samples TEXT NOT NULL, digests TEXT NOT NULL, details TEXT NOT NULL, PRIMARY KEY (path, run)
);
PRAGMA user_version = {_VERSION};
COMMIT;
"""
# With max(), SQLite takes the other columns from the row that has the maximum.
_LATEST = """
SELECT path, samples, digests, details, floor_cpu_seconds, started, max(run)
FROM files JOIN runs ON runs.id = run WHERE environment = ? GROUP BY path
"""


@dataclass(frozen=True)
class Record:
    parse: Parse
    samples: list[tuple[float, float]]
    """Wall and CPU seconds."""
    digests: dict[str, str]
    """Of each of the project's files that the parse read."""
    floor_cpu_seconds: float
    started: str = ""


class History:
    """Runs are compared only within one `environment`: another Airflow has other times."""

    def __init__(self, root: Path, environment: str) -> None:
        self._root, self._environment = root, environment
        self._path = state_path(root) / _FILE_NAME

    def latest(self) -> dict[str, Record]:
        if not self._path.exists():
            return {}
        with self._open() as database:
            return {
                path: Record(_parse(json.loads(details)), json.loads(samples), json.loads(digests), floor, started)
                for path, samples, digests, details, floor, started, _ in database.execute(_LATEST, [self._environment])
            }

    def add(self, records: Mapping[str, Record], reset: bool) -> None:
        """With `reset`, all earlier runs go: only now, so that a run that fails loses nothing."""
        with self._errors():
            if reset:
                self._path.unlink(missing_ok=True)
            if not records:
                return
            state_folder(self._root)
        started = datetime.now(timezone.utc).isoformat(timespec="seconds")
        floor = next(iter(records.values())).floor_cpu_seconds
        with self._open() as database, database:
            run = database.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?)", [started, self._environment, floor])
            for path, record in records.items():
                seconds = record.parse.warm.seconds if record.parse.warm else None
                texts = map(json.dumps, (record.samples, record.digests, asdict(record.parse)))
                database.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?)", [run.lastrowid, path, seconds, *texts])

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with self._errors(), closing(sqlite3.connect(self._path, timeout=30)) as database:
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version == 0:
                database.executescript(_SCHEMA)
            elif version != _VERSION:
                raise sqlite3.DatabaseError("another version of dagfix wrote it")
            yield database

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DagfixError(f"Cannot write the history {self._path}: {error.strerror}.") from None
        except (sqlite3.Error, ValueError, LookupError, TypeError) as error:
            raise DagfixError(
                f"Cannot use the history {self._path}: {error}. --reset-history starts a new one."
            ) from None


def _parse(details: dict[str, Any]) -> Parse:
    def with_site(fields: dict[str, Any]) -> dict[str, Any]:
        return {**fields, "site": fields["site"] and Site(**fields["site"])}

    nested: dict[str, Any] = {
        "warm": Estimate(**details["warm"]),
        "costs": tuple(Cost(**with_site(cost)) for cost in details["costs"]),
        "network": tuple(NetworkAttempt(**with_site(attempt)) for attempt in details["network"]),
        "dags": tuple(DagFacts(**dag) for dag in details["dags"]),
    }
    return Parse(**details | nested)
