"""Lists a file in `.airflowignore`."""

import re
from pathlib import Path

from dagfix.analysis.project import Project
from dagfix.project.airflowignore import FILE_NAME
from dagfix.rewrite.engine.change import Edit

_HEADING = "# These files hold no DAG. Each is listed as a regexp, and as a glob that no regexp can mistake.\n"


def ignore_edits(project: Project, path: Path) -> tuple[Edit, ...]:
    """They hide this file and no other, under either syntax and on later Airflows too.

    Empty if the file is in no DAG folder, or if no line can spell its name.
    """
    folders = [folder for folder in project.layout.dag_folders if path.is_relative_to(folder)]
    if not folders:
        return ()
    folder = max(folders, key=str)
    name = path.relative_to(folder).as_posix()
    if re.search(r"[#\\\n\r]", name):
        return ()
    ignore_file = folder / FILE_NAME
    text = project.sources[ignore_file].text if ignore_file in project.sources else ""
    line_end = "\n" * (text[-1:] not in ("", "\n"))
    # An edit of its own, so that several changes add it once.
    opening = line_end if _HEADING in text else line_end + "\n" * bool(text) + _HEADING
    pieces = (opening, f"{_as_regexp(name, project)}\n{_as_glob(name)}\n")
    return tuple(Edit(ignore_file, len(text), len(text), piece) for piece in pieces if piece)


def _as_regexp(name: str, project: Project) -> str:
    # Before 2.3, Airflow searches "./name" for a file at the top of the folder.
    start = "^" if "/" in name or project.at_least((2, 3)) else r"^(\./)?"
    return start + re.sub(r"([.^$+{}()|*?\[\]])", r"\\\1", name) + "$"


def _as_glob(name: str) -> str:
    """As a regexp, "/io.py" would hide "jobs/io.py". "[!!]" is a glob's "anything but !", and a regexp's "!"."""
    return "/" + re.sub(r"([$^+{}()|*?\[\]])", r"\\\1", name[:-1]) + "[!!]"
