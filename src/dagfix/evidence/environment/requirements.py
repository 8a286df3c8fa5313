"""Reads lists of packages in pip's form: the lines of a requirements file, and the arguments of `pip install`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from dagfix.errors import DagfixError
from dagfix.project.read_files import decoded

_OPTION = re.compile(r"(--[\w-]+|-\w)[\s=]*(.*)")
_INDEX_OPTIONS = ("-i", "--index-url", "--extra-index-url", "-f", "--find-links")
_TAKES_A_VALUE = {
    *_INDEX_OPTIONS,
    *("-r", "--requirement", "--requirements", "-c", "--constraint", "--constraints", "-e", "--editable"),
    *("-t", "--target", "--prefix", "--root", "--src", "-p", "--python", "--python-version", "--platform"),
    *("--no-binary", "--only-binary", "--upgrade-strategy", "--use-deprecated", "--use-feature", "--progress-bar"),
    *("--trusted-host", "--proxy", "--cert", "--timeout", "--default-timeout", "--retries", "--cache-dir", "--log"),
    *("--root-user-action", "-C", "--config-settings", "--global-option", "--index-strategy", "--link-mode"),
    *("--extra", "--group", "--override", "--overrides", "--exclude-newer", "--upgrade-package", "-P"),
}
_REMOTE = ("git+", "https://", "http://")
_ARCHIVES = (".whl", ".tar.gz", ".zip")


@dataclass
class Packages:
    """What some files ask for. The project's own packages are never installed: it is loaded from a copy."""

    lines: list[str] = field(default_factory=list)
    """For an installer: requirements, URLs and options that name an index."""
    constraints: list[str] = field(default_factory=list)
    """Versions for packages that something else may bring in."""
    own_folders: list[Path] = field(default_factory=list)
    pythons: list[str] = field(default_factory=list)
    """The Pythons that they were written for, as specifiers."""
    files: list[Path] = field(default_factory=list)

    def read_list(self, path: Path) -> None:
        if path.resolve() not in map(Path.resolve, self.files):
            self.files.append(path)
            with reading(path) as text:
                lines = re.sub(r"\\\r?\n", " ", text).splitlines()
            for line in lines:
                self.add(re.sub(r"(^|\s)#.*|\s--(hash|config-settings)[= ]\S+", "", line).strip(), path.parent)

    def add(self, line: str, folder: Path) -> None:
        """`folder` is where the paths in the line start."""
        option, value = split_option(line)
        if value.startswith(_REMOTE) and option.startswith(("-c", "--constraint")):
            self.pythons += [f"=={minor}.*" for minor in re.findall(r"-(3\.\d+)\.txt", value)]
        elif option in ("-r", "--requirement", "--requirements") and not value.startswith(_REMOTE):
            self.read_list(folder / value)
        elif option.startswith(("-c", "--constraint")) and (folder / value).is_file():
            limits = Packages(files=[*self.files])
            limits.read_list(folder / value)
            self.constraints += limits.lines
        elif option in _INDEX_OPTIONS and value.startswith((*_REMOTE, "$")):
            self.lines.append(f"{option} {value}")
        elif option in ("", "-e", "--editable") and value:
            self._add_package(value, folder)

    def _add_package(self, text: str, folder: Path) -> None:
        requirement = parsed(text)
        location = requirement.url if requirement else text
        if location is None:
            self.lines += [] if text.endswith(_ARCHIVES) else [text]
        elif location.startswith(_REMOTE):
            self.lines.append(text)
        elif location.startswith((".", "file:")) or "/" in location:
            self.own_folders.append(folder / re.sub(r"^file:(//)?|\[.*", "", location))


def pip_lines(arguments: Sequence[str]) -> Iterator[str]:
    """The arguments of `pip install`, as the lines of a requirements file."""
    words = iter(arguments)
    for word in words:
        if word.startswith(("<", ">", "2>", "#")):
            return
        yield f"{word} {next(words, '')}" if word in _TAKES_A_VALUE else word


def split_option(line: str) -> tuple[str, str]:
    option = _OPTION.fullmatch(line)
    return (option[1], option[2].strip("\"'")) if option else ("", line)


@contextmanager
def reading(path: Path) -> Iterator[str]:
    try:
        yield decoded(path.read_bytes())
    except OSError as error:
        raise DagfixError(f"Cannot read the requirements in {path}: {error.strerror}") from None
    except (ValueError, LookupError, AttributeError, TypeError, RecursionError) as error:
        raise DagfixError(f"Cannot read the requirements in {path}: {error}") from None


def parsed(line: str) -> Requirement | None:
    try:
        return Requirement(line)
    except InvalidRequirement:
        return None


def is_index_option(line: str) -> bool:
    return split_option(line)[0] in _INDEX_OPTIONS


def distribution(line: str) -> str:
    """The one spelling of a package's name. Never more of a URL than its last part, since it may hold a token."""
    if requirement := parsed(line):
        return canonicalize_name(requirement.name)
    return re.split(r"[@#?]", urlsplit(line).path)[0].rpartition("/")[2]


def versions_of(line: str) -> SpecifierSet:
    return requirement.specifier if (requirement := parsed(line)) else SpecifierSet()


def pinned_version(line: str) -> str | None:
    exact = (it.version for it in versions_of(line) if it.operator in ("==", "===") and "*" not in it.version)
    return next(exact, None)


def without_version(line: str) -> str:
    """The package and its extras, with any marker. An index option or a URL stays as it is."""
    requirement = parsed(line)
    if requirement is None or requirement.url:
        return line
    requirement.specifier = SpecifierSet()
    return str(requirement)


def is_airflow_itself(line: str) -> bool:
    return distribution(line) in ("apache-airflow", "apache-airflow-core", "apache-airflow-task-sdk")


def is_of_airflow(line: str) -> bool:
    """Airflow itself, or a provider."""
    return distribution(line).startswith("apache-airflow")
