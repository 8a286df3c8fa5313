"""Gives the scratch copy what the project's container would have around it: variables, paths and import roots."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from dagfix.evidence.environment.declared import Declared
from dagfix.evidence.environment.variables import may_be_passed_on
from dagfix.evidence.sandbox.scratch import Scratch
from dagfix.project.containers import Container, Mount
from dagfix.project.containers.container import sources_of
from dagfix.project.workspace import Workspace

# In the official image; in Astro's and MWAA's; and in Composer's.
_USUAL_HOMES = ("/opt/airflow", "/usr/local/airflow", "/home/airflow/gcs")
# A mount that covered one of these would hide the system.
_OF_THE_SYSTEM = ("/usr/lib", "/usr/local/lib", "/etc/ssl", "/dev", "/proc", "/bin", "/lib")
_TEMPORARY = ("/tmp", "/var/tmp")


class Surroundings:
    """Make it once the after side is filled."""

    def __init__(self, workspace: Workspace, scratch: Scratch, given: Mapping[str, str]) -> None:
        self._scratch = scratch
        declared = Declared(workspace.layout)
        container = declared.container or Container(workspace.layout.root, workspace.layout.root)
        home = PurePosixPath(container.airflow_home)
        own = [mount for mount in container.mounts if mount.source.is_relative_to(workspace.layout.root)]
        scratch.furnish_home({it.inside.relative_to(home): it.source for it in own if it.inside.is_relative_to(home)})
        self._mounts = self._mounts_of_the_copy(own, home)

        passed = _passed_on(container, workspace.variables or {}, given)
        python_path = [PurePosixPath(entry) for entry in passed.pop("PYTHONPATH", "").split(":") if entry]
        self.variables = {name: self._with_path_moved(value) for name, value in passed.items()}
        """Real values: none may be printed or stored."""
        installed = (folder for own in declared.own_folders() for folder in (own, own / "src") if folder.is_dir())
        self.import_roots = [*self._import_roots(python_path), *map(scratch.place, installed)]

    def for_the_probe(self) -> dict[str, object]:
        mounts = [*self._mounts, *(Mount(PurePosixPath(it), self._scratch.home / "tmp") for it in _TEMPORARY)]
        return {"environment": self.variables, "mounts": [[str(it.inside), str(it.source)] for it in mounts]}

    def _mounts_of_the_copy(self, own: Sequence[Mount], home: PurePosixPath) -> list[Mount]:
        """The one that is seen comes first."""
        mounts = [Mount(mount.inside, self._scratch.place(mount.source)) for mount in reversed(own)]
        mounts += [Mount(PurePosixPath(it), self._scratch.home) for it in dict.fromkeys([str(home), *_USUAL_HOMES])]
        kept_clear = {above for path in (*_OF_THE_SYSTEM, *_TEMPORARY) for above in (Path(path), *Path(path).parents)}
        usable = (mount for mount in mounts if mount.inside.is_absolute() and Path(mount.inside) not in kept_clear)
        return sorted(usable, key=lambda mount: -len(mount.inside.parts))

    def _import_roots(self, python_path: Sequence[PurePosixPath]) -> Iterator[Path]:
        for entry in python_path:
            if place := self._in_the_copy(entry) if entry.is_absolute() else self._scratch.root / entry:
                yield Path(os.path.normpath(place))
            # What is mounted into such a folder can be imported from it.
            for mount in self._mounts:
                is_whole = mount.inside == entry / mount.source.name
                if is_whole and mount.source.is_relative_to(self._scratch.root):
                    yield mount.source.parent

    def _with_path_moved(self, value: str) -> str:
        place = self._in_the_copy(PurePosixPath(value)) if value.startswith("/") else None
        return value if place is None else f"{place}{'/' if value.endswith('/') else ''}"

    def _in_the_copy(self, path: PurePosixPath) -> Path | None:
        """Where the scratch copy has a path of the container, or one of the project on this machine."""
        here = self._scratch.place(Path(path))
        places = [*([here] if here != Path(path) else []), *sources_of(path, self._mounts)]
        return next(filter(self._scratch.has, places), places[0] if places else None)


def _passed_on(container: Container, exported: Collection[str], given: Mapping[str, str]) -> dict[str, str]:
    stated = {name: it.value for name, it in container.variables.items()}
    for key in exported:  # an export says more of production than a compose file does
        stated.pop(f"AIRFLOW_VAR_{key.upper()}", None)
    return {name: value for name, value in {**stated, **given}.items() if may_be_passed_on(name, name in given)}
