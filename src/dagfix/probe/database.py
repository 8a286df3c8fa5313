"""Airflow 2's throwaway database. What one file writes there must be seen neither by the next nor by a neighbour."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from .airflow_api import find


class Database:
    def __init__(self) -> None:
        self._shared = self._own = Path(os.environ["AIRFLOW_CONFIG"]).with_suffix(".db")
        self._pristine = self._shared.read_bytes() if self._shared.exists() else None

    def keep_apart(self) -> None:
        """From now on this process and its children have a copy of their own."""
        if self._pristine:
            self._own = self._shared.with_name(f"airflow-{os.getpid()}.db")
            find("sqlalchemy.event:listen")(find("sqlalchemy.engine:Engine"), "do_connect", self._redirect)
            find("airflow.settings").engine.dispose()

    def restore(self) -> None:
        if self._pristine and (not self._own.exists() or self._own.read_bytes() != self._pristine):
            self._own.write_bytes(self._pristine)

    def _redirect(self, _dialect: Any, _record: Any, arguments: list[Any], _keywords: Any) -> None:
        if arguments[:1] == [str(self._shared)]:
            arguments[0] = str(self._own)
