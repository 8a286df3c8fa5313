"""Shows how far an install, a proof or a timing has come."""

import threading
import time
from dataclasses import dataclass, field

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from dagfix.report.text import say, visible


@dataclass
class _Stage:
    title: str
    total: int | None
    done: int = 0
    started: float = field(default_factory=time.monotonic)
    ended: threading.Event = field(default_factory=threading.Event)

    @property
    def count(self) -> str:
        """With an estimate, once a step has shown the pace."""
        if not self.total:
            return ""
        left = (time.monotonic() - self.started) / max(self.done, 1) * (self.total - self.done)
        return f"{self.done:,} of {self.total:,}" + (f", about {_roughly(left)} left" if self.done else "")


class TerminalProgress:
    """A bar that vanishes on a terminal. In a log, a line for each stage, and another every few seconds."""

    def __init__(self, console: Console, seconds_between_lines: float = 5) -> None:
        self._console, self._seconds_between_lines = console, seconds_between_lines
        self._stage = _Stage("", None)
        self._bar = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=16),
            TextColumn("{task.fields[stage].count}"),
            TimeElapsedColumn(),
            console=console,
            transient=True,
            refresh_per_second=4,  # It shares the processor with what is being timed.
            redirect_stdout=False,
        )

    def stage(self, title: str, total: int | None = None) -> None:
        self._stage.ended.set()
        earlier, self._stage = self._stage, _Stage(title, total)
        if self._console.is_interactive:
            for task in self._bar.task_ids:
                self._bar.remove_task(task)
            self._bar.add_task(visible(title), total=total, stage=self._stage)
            self._bar.start()
            return
        if title != earlier.title:
            say(self._console, f"{title}...", "dim")
        threading.Thread(target=self._keep_telling, args=[self._stage], daemon=True).start()

    def advance(self) -> None:
        self._stage.done += 1
        if self._stage.done == self._stage.total:
            self._stage.ended.set()
        for task in self._bar.task_ids:
            self._bar.update(task, completed=self._stage.done)

    def note(self, text: str) -> None:
        say(self._console, text, "dim")

    def close(self) -> None:
        """Clears the bar. The next stage brings it back."""
        self._stage.ended.set()
        if self._bar.live.is_started:
            self._bar.stop()

    def _keep_telling(self, stage: _Stage) -> None:
        while not stage.ended.wait(self._seconds_between_lines):
            so_far = f"{_roughly(time.monotonic() - stage.started)} so far"
            say(self._console, f"{stage.title}: {stage.count or so_far}", "dim", lead="  ")


def _roughly(seconds: float) -> str:
    return f"{max(seconds, 1):.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"
