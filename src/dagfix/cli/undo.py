"""`dagfix undo`."""

from pathlib import Path

from dagfix.cli.terminal import stderr
from dagfix.report.text import say
from dagfix.words import counted, some
from dagfix.workflows.undo import undo_last


def run_undo(path: Path, partial: bool) -> int:
    root, undone = undo_last(path, partial=partial)
    console = stderr()

    def names(paths: tuple[Path, ...]) -> str:
        return some([path.relative_to(root).as_posix() for path in paths], 10)

    if undone.restored:
        say(console, f"Restored {counted(len(undone.restored), 'file')}.", "bold green")
    if undone.removed:
        say(console, f"Removed what dagfix had created: {names(undone.removed)}.")
    if not (undone.restored or undone.removed or undone.edited):
        say(console, "The files are already as they were before that run.")
    if undone.edited:
        say(console, f"Not restored, because edited since: {names(undone.edited)}.", "bold yellow")
    if undone.held_back:
        say(console, f"Not restored, because they may have to match those: {names(undone.held_back)}.", "yellow")
    if undone.edited and not partial:
        say(console, "Set your edits aside and undo again, or leave those files out with 'dagfix undo --partial'.")
    elif undone.earlier_runs:
        say(console, f"{counted(undone.earlier_runs, 'earlier run')} can be undone too.", "dim")
    return 1 if undone.edited else 0
