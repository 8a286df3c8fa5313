"""`--report FILE`: the ending of the name chooses the format."""

import os
from pathlib import Path

from dagfix.errors import DagfixError
from dagfix.report.document import as_json
from dagfix.report.markdown import as_markdown
from dagfix.report.run import Run
from dagfix.rewrite.disk.atomic import write_atomically

_ENDINGS = (".html", ".md", ".json")


def check_report_path(path: Path) -> None:
    """Call it before the work starts, so that a slip of the hand does not cost a run."""
    if path.suffix.lower() not in _ENDINGS:
        raise DagfixError(f"cannot write the report {path}: its name must end in .html, .md or .json")
    if path.is_dir():
        raise DagfixError(f"cannot write the report {path}: it is a folder")
    nearest = next(folder for folder in path.absolute().parents if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise DagfixError(f"cannot write the report {path}: {nearest} is not a writable folder")


def write_report(path: Path, run: Run) -> None:
    check_report_path(path)
    text = _render(path.suffix.lower(), run) + "\n"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # A file name that is not valid UTF-8 holds surrogates.
        write_atomically(path.resolve(), text.encode(errors="backslashreplace"))
    except OSError as error:
        raise DagfixError(f"cannot write the report {path}: {error.strerror}") from error


def _render(ending: str, run: Run) -> str:
    if ending == ".html":
        from dagfix.report.page import as_html  # Jinja is slow to import

        return as_html(run)
    return as_markdown(run) if ending == ".md" else as_json(run)
