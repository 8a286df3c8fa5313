"""Which files of a DAG folder Airflow parses: `.airflowignore` and safe mode."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal

from dagfix.project.globs import Globs

FILE_NAME = ".airflowignore"
Syntax = Literal["regexp", "glob"]
_Rule = Callable[[Path, bool], bool | None]
_COMMENT = re.compile(r"\s*#.*")


def passes_safe_mode(text: str, target: tuple[int, int] | None) -> bool:
    """Airflow skips a file that lacks these words, in any case and anywhere, comments included."""
    text = text.lower()
    return "airflow" in text and ("dag" in text or (target is not None and target >= (3, 0) and "asset" in text))


def patterns(text: str) -> list[str]:
    return [pattern for line in text.split("\n") if (pattern := _COMMENT.sub("", line))]


def default_syntax(target: tuple[int, int] | None, texts: Iterable[str] = ()) -> Syntax:
    """Airflow 3 reads globs. With no version known, a line that is no regular expression tells."""
    if target is not None:
        return "glob" if target >= (3, 0) else "regexp"
    return "regexp" if all(_compiled(line) for text in texts for line in patterns(text)) else "glob"


def not_ignored(
    dag_folder: Path,
    paths: Iterable[Path],
    ignore_files: Mapping[Path, str],
    syntax: Syntax,
    target: tuple[int, int] | None,
) -> Iterator[Path]:
    """Those of `paths` that are in the folder and that its ignore files, given as path and text, let through."""
    top = "./" if target is not None and target < (2, 3) else ""
    own_rules = {
        file.parent: [_rule(line, file.parent, dag_folder, syntax, top) for line in patterns(text)]
        for file, text in ignore_files.items()
        if file.name == FILE_NAME
    }
    rules_in: dict[Path, list[_Rule] | None] = {dag_folder: own_rules.get(dag_folder, [])}

    def ignored(path: Path, is_folder: bool) -> bool:
        folder = path.parent
        if folder not in rules_in:
            outside = folder == folder.parent or ignored(folder, True)
            rules_in[folder] = None if outside else [*(rules_in[folder.parent] or []), *own_rules.get(folder, [])]
        rules = rules_in[folder]
        if rules is None:
            return True
        verdicts = (rule(path, is_folder) for rule in reversed(rules))
        return next((verdict for verdict in verdicts if verdict is not None), False)

    return (path for path in paths if not ignored(path, False))


def _compiled(line: str) -> re.Pattern[str] | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # a glob such as "[[a]" is not our news
            return re.compile(line)
    except (re.error, OverflowError, RecursionError):
        return None


def _rule(line: str, defined_in: Path, dag_folder: Path, syntax: Syntax, top: str) -> _Rule:
    """`top` is what Airflow puts before a name at the top of the DAG folder."""

    def below(folder: Path, path: Path) -> str:
        return path.as_posix().removeprefix(folder.as_posix()).lstrip("/")

    if syntax == "regexp":
        # Whichever file holds it, a regular expression is searched in the path from the DAG folder.
        regex = _compiled(line)
        return lambda path, _: (
            True if regex and regex.search(top * (path.parent == dag_folder) + below(dag_folder, path)) else None
        )
    globs = Globs.parse([] if line.strip() == "/" else [line])
    anchored = "/" in line.rstrip("/")
    return lambda path, is_folder: globs.verdict(
        (below(defined_in, path) if anchored else path.name) + ("/" if is_folder and line.endswith("/") else "")
    )
