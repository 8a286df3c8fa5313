"""Shows how far an install, a proof or a timing has come."""

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from dagfix.report.text import say, visible


class TerminalProgress:
    """A bar that vanishes on a terminal, and one line for each stage in a log."""

    def __init__(self, console: Console) -> None:
        self.console = console
        self.total: int | None = None
        self.done = 0
        self.bar = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=16),
            TextColumn("{task.fields[count]}"),
            TimeElapsedColumn(),
            console=console,
            transient=True,
            refresh_per_second=4,  # It shares the processor with what is being timed.
            redirect_stdout=False,
        )

    def stage(self, title: str, total: int | None = None) -> None:
        if not self.console.is_interactive:
            say(self.console, f"{title}...", "dim")
            return
        for task in self.bar.task_ids:
            self.bar.remove_task(task)
        self.total, self.done = total, 0
        self.bar.add_task(visible(title), total=total, count=f"0/{total}" if total else "")
        self.bar.start()

    def advance(self) -> None:
        self.done += 1
        for task in self.bar.task_ids:
            self.bar.update(task, completed=self.done, count=f"{self.done}/{self.total}" if self.total else "")

    def note(self, text: str) -> None:
        say(self.console, text, "dim")

    def close(self) -> None:
        """Clears the bar. The next stage brings it back."""
        if self.bar.live.is_started:
            self.bar.stop()
