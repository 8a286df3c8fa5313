"""Gathers what a project says of the environment that runs it, from wherever it says so."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from dagfix.errors import DagfixError
from dagfix.evidence.environment.images import Image, image_in
from dagfix.evidence.environment.manifests import MANIFESTS, read_manifest
from dagfix.evidence.environment.requirements import Packages, distribution, is_of_airflow, pip_lines, split_option
from dagfix.project.containers import Container, PipInstall, airflow_containers, describes_container
from dagfix.project.containers.shell import UNKNOWN
from dagfix.project.layout import Layout
from dagfix.project.read_files import decoded, small_file
from dagfix.project.walk import list_files

_LIST = re.compile(r"(?i)(?:^|/)(?:[^/]*requirements[^/]*|requirements[^/]*/[^/]+)\.(?:txt|in)$")
_FOR_DEVELOPERS = re.compile(r"(?i)(?<![a-z])(?:dev\w*|tests?|testing|lint\w*|docs?|ci|build|examples?)(?![a-z])")
_CLOUD_SETUP = re.compile(r"(?i).*\.(?:tf|tfvars)|.*(?:mwaa|composer|values|cloudbuild).*\.ya?ml")
_PYTHON_FILES = (".python-version", "runtime.txt", ".tool-versions")
_PYTHON_OF_IMAGE = re.compile(r"py(?:thon)?[-:]?(3\.\d+)")
_PYTHON_OF_FILE = re.compile(r"^(?:c?python[- @]?)?(3\.\d+)", re.MULTILINE)


class Declared:
    def __init__(self, layout: Layout, given: Sequence[Path] = (), unlocked: bool = False) -> None:
        """`given` are lists of packages that stand in for the project's own.

        With `unlocked`, a compiled list gives way to its source, since it fits only the Airflow that it was made for.
        """
        self._layout, self._given, self._unlocked = layout, given, unlocked
        self._files = list_files(layout.root, layout.scope, _may_declare).files
        self.container: Container | None = next(iter(airflow_containers(layout, self._files)), None)

    @cached_property
    def packages(self) -> Packages:
        packages = Packages()
        for path in self._given:
            self._read(path, packages)
        if not self._given:
            if self.container:
                for install in self.container.pip_installs:
                    self._follow(install, self.container, packages)
            # Without a list of its own, a container may get its packages in a way that dagfix cannot follow.
            for path in () if packages.files else self._nearest_lists():
                self._read(path, packages)
            for path in self._nearest_manifest():
                self._add_manifest(path, packages)
        for folder in packages.own_folders:
            for path in (Path(os.path.normpath(folder / name)) for name in MANIFESTS):
                if path.is_file() and path not in packages.files and path.is_relative_to(self._layout.root):
                    self._add_manifest(path, packages)
        return packages

    def own_folders(self) -> list[Path]:
        """Those of the project's packages that it installs. With a list that cannot be read, none is known."""
        try:
            folders = [Path(os.path.normpath(folder)) for folder in self.packages.own_folders]
        except DagfixError:
            return []
        return [folder for folder in folders if folder.is_relative_to(self._layout.root)]

    @cached_property
    def image(self) -> Image | None:
        if self._given:
            return None
        in_container = [self.container.image] if self.container else []
        astro = ["astro-runtime" for folder in self._layout.dag_folders if (folder.parent / ".astro").is_dir()]
        cloud = (decoded(small_file(path)) for path in self._files if _CLOUD_SETUP.fullmatch(path.name))
        return image_in([*in_container, *astro]) or image_in(cloud)

    @property
    def pythons(self) -> list[str]:
        """As specifiers, the most telling first."""
        in_image = _PYTHON_OF_IMAGE.findall(self.container.image) if self.container else []
        files = self._nearest_first(path for path in self._files if path.name in _PYTHON_FILES)
        on_the_way = (path for path in files if self._layout.holds_dags(path.parent))
        in_files = [minor for path in on_the_way for minor in _PYTHON_OF_FILE.findall(decoded(small_file(path)))[:1]]
        return [*(f"=={minor}.*" for minor in (*in_image, *in_files)), *self.packages.pythons]

    def _read(self, path: Path, packages: Packages) -> None:
        if path.name in MANIFESTS or path.suffix == ".toml":
            read_manifest(path, packages, self._layout.root)
        else:
            source = path.with_suffix(".in")
            packages.read_list(source if self._unlocked and not self._given and source.is_file() else path)

    def _follow(self, install: PipInstall, container: Container, packages: Packages) -> None:
        """A later `pip install` replaces the versions of an earlier one."""
        earlier, packages.lines = packages.lines, []
        for line in pip_lines(install.arguments):
            option, value = split_option(re.sub(rf"[=<>~]=[\w.]*{UNKNOWN}[\w.{UNKNOWN}]*", "", line))
            source = None if UNKNOWN in value else container.source_of(install.folder / value.partition("[")[0])
            if option.startswith(("-r", "--requirement")):
                if source and source.is_file() and not (earlier and _FOR_DEVELOPERS.search(source.name)):
                    self._read(source, packages)
            elif source and (option or value.startswith((".", "/"))):
                packages.add(f"{option} {source}".strip(), source.parent)
            elif UNKNOWN not in value and not value.startswith((".", "/")):
                packages.add(f"{option} {value}".strip(), install.path.parent)
        replaced = {distribution(line) for line in packages.lines if re.search("[=<>@]", line)}
        packages.lines[:0] = [line for line in earlier if distribution(line) not in replaced or "[" in line]

    def _nearest_lists(self) -> list[Path]:
        """Those of the one nearest place that has any. Lists for developers count only where there are no others."""
        lists = [path for path in self._files if _LIST.search(self._layout.relative(path)) and self._is_ours(path)]
        lists = [path for path in lists if path.suffix == ".txt" or path.with_suffix(".txt") not in lists]
        lists = [path for path in lists if "constraint" not in path.name]
        lists = [path for path in lists if not _FOR_DEVELOPERS.search(self._layout.relative(path))] or lists
        homes = [_home(path) for path in self._nearest_first(lists) if small_file(path).strip()]
        return [path for path in lists if homes and _home(path) == homes[0]]

    def _nearest_manifest(self) -> Iterator[Path]:
        """The nearest that names packages, and on the way there those that only name a Python."""
        for path in self._nearest_first(path for path in self._files if path.name in MANIFESTS and self._is_ours(path)):
            yield path
            read_manifest(path, its := Packages(), self._layout.root)
            if its.lines:
                return

    def _add_manifest(self, path: Path, packages: Packages) -> None:
        """A list of packages is often made from the manifest, and is then the more exact."""
        listed, packages.lines = packages.lines, []
        read_manifest(path, packages, self._layout.root)
        named = set(map(distribution, listed))
        packages.lines = listed + [line for line in packages.lines if distribution(line) not in named]

    def _is_ours(self, path: Path) -> bool:
        """Off the way to the DAG folder, a file may be another program's."""
        if self._layout.holds_dags(_home(path)):
            return True
        if re.search(r"airflow|composer|mwaa", self._layout.relative(path).lower()):
            return not self._layout.in_dag_folder(path)
        return any(map(is_of_airflow, re.findall(r"[\w-]+", decoded(small_file(path)))))

    def _nearest_first(self, paths: Iterable[Path]) -> list[Path]:
        return sorted(paths, key=lambda path: (self._layout.distance_from_dags(_home(path)), path.name.lower()))


def _may_declare(name: str) -> bool:
    is_named_so = name in (*MANIFESTS, *_PYTHON_FILES) or name.endswith((".txt", ".in"))
    return is_named_so or describes_container(name) or _CLOUD_SETUP.fullmatch(name) is not None


def _home(path: Path) -> Path:
    """The folder that a file speaks for."""
    return path.parent.parent if path.parent.name.startswith("requirements") else path.parent
