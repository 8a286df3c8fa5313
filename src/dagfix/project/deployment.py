"""What the files around the DAGs say about the Airflow that runs them: its version and its options."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from dagfix.project.layout import Layout
from dagfix.project.read_files import decoded, small_file

_FILE_NAME = re.compile(
    r"""(?ix) .*(requirements|constraints).*\.(txt|in) | (base|common|main|prod|production|dev|test)\.(txt|in)
    | .*(docker|container)file.* | .*compose.*\.ya?ml | (values|environment|.*mwaa).*\.ya?ml
    | pipfile(\.lock)? | (poetry|uv|pdm)\.lock | (pyproject|pylock)\.toml | setup\.(py|cfg)
    | makefile | tox\.ini | .*\.(tf|tfvars) | \.env | .*airflow.*\.cfg"""
)
_COMMENT = re.compile(r"(?:^|[ \t])#.*", re.MULTILINE)
# These read lower-case text and start with a literal where they can: lock files are long, and `re` then skips ahead.
_PACKAGE = r"apache(?<![\w-]apache)[-_]airflow(?:-core)?(?:\s*\[[^\]]*\])?"
_VERSION = r"([123])\.(\d{1,2})(?!\d)"
_EXACT = [
    re.compile(pattern + _VERSION)
    for pattern in (
        _PACKAGE + r"""["']?\s*={1,3}\s*["']?=*""",
        _PACKAGE + r"""["']?\s*=\s*\{[^}]*?version\s*=\s*["']=*""",
        r'name = "apache-airflow"\s+version = "',
        r'"apache-airflow": \{[^}]*?"version": "==',
        r"(?:apache/|bitnami/|puckel/docker-|/ap-)airflow:(?:slim-)?",
        r"apache/airflow/constraints-",
        r"composer-[\d.]+-airflow-",
        r"""airflow(?<![a-z]airflow)(?<!min_airflow)_?version["']?\s*[:?]?[=: ]-?\s*["']?""",
        r"(?:astro[\w.-]*)/runtime:",
    )
]
_AT_LEAST = re.compile(
    _PACKAGE + r"""["']?\s*(?:=\s*(?:\{[^}]*?version\s*=\s*)?["'])?\(?(?:<[\d.= ]+,\s*)?(?:>=|~=?|\^)\s*""" + _VERSION
)
_ASTRO_RUNTIME = re.compile(r"astro-runtime:(\d{1,2})\.")
_ASTRO_RUNTIMES = {str(runtime): (2, runtime - 2) for runtime in range(3, 14)}


@dataclass(frozen=True, order=True)
class Pin:
    version: tuple[int, int]
    path: Path
    exact: bool = True


def describes_deployment(name: str) -> bool:
    return _FILE_NAME.fullmatch(name) is not None


class Deployment:
    def __init__(self, layout: Layout, files: Iterable[Path]) -> None:
        self.layout = layout
        self.texts = {path: _text(path) for path in files if describes_deployment(path.name)}

    def pins(self) -> list[Pin]:
        """The oldest first, since code for an old Airflow mostly runs on a newer one. Ranges count only alone."""
        pins = [pin for path, text in self.texts.items() for pin in _pins_in(path, text.lower())]
        pins = [pin for pin in pins if pin.exact] or pins
        nearest = self._nearest({pin.path for pin in pins})
        return sorted({pin for pin in pins if pin.path in nearest})

    def option(self, section: str, name: str) -> str | None:
        """One of Airflow's options that takes a single word, if the files that set it agree."""
        setting = re.compile(
            rf"""(?:^|AIRFLOW__{section}__|{section}[-.]){name}["']?\s*[=: ]\s*["']?(\w+)""", re.I | re.M
        )
        values = {path: setting.findall(text) for path, text in self.texts.items() if name in text.lower()}
        found = {value.lower() for path in self._nearest({p for p in values if values[p]}) for value in values[path]}
        return found.pop() if len(found) == 1 else None

    def is_off(self, section: str, name: str) -> bool:
        return self.option(section, name) in ("false", "f", "0")

    def _nearest(self, paths: set[Path]) -> set[Path]:
        """In a monorepo, each DAG folder goes by the files of the nearest folder above it that has any."""
        chosen: set[Path] = set()
        for dag_folder in self.layout.dag_folders:
            for folder in (dag_folder, *dag_folder.parents):
                if near := {path for path in paths if path.is_relative_to(folder)}:
                    chosen |= near
                    break
        return chosen


def _text(path: Path) -> str:
    text = decoded(small_file(path))
    return _COMMENT.sub("", text) if "airflow" in text.lower() or "astro" in text or path.suffix == ".cfg" else ""


def _pins_in(path: Path, text: str) -> Iterator[Pin]:
    for pattern in (*_EXACT, _AT_LEAST):
        for major, minor in pattern.findall(text):
            yield Pin((int(major), int(minor)), path, exact=pattern is not _AT_LEAST)
    for runtime in _ASTRO_RUNTIME.findall(text):
        if runtime in _ASTRO_RUNTIMES:
            yield Pin(_ASTRO_RUNTIMES[runtime], path)
