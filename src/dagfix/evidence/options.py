"""What the caller of a proof or a timing chooses, and how it hears of progress."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol


class Progress(Protocol):
    def stage(self, title: str, total: int | None = None) -> None:
        """Begins a stage of `total` steps, or of unknown length, and ends the one before. `title` is plain text."""

    def advance(self) -> None:
        """One step is done."""

    def note(self, text: str) -> None:
        """A line of plain text that should stay on the screen."""


class Silent:
    def stage(self, title: str, total: int | None = None) -> None:
        pass

    def advance(self) -> None:
        pass

    def note(self, text: str) -> None:
        pass


SILENT = Silent()


@dataclass(frozen=True)
class EvidenceOptions:
    """Variables come with the workspace."""

    connections_file: Path | None = None
    allow_network: bool = False
    confirm: Callable[[str], bool] | None = None
    """Gets a question where the network cannot be closed. Without a yes, the run ends in `NetworkOpenError`."""
    verify: bool = True
    measure: bool = True
    seconds_per_file: float = 60
    megabytes_per_file: int = 4096
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Real values of environment variables. Never printed or stored."""
    stop_early: bool = False
    """If most files do not load, the run ends in `NeedsAttentionError`."""
    lookup_seconds: float | None = None
    """What one look-up costs in production."""
