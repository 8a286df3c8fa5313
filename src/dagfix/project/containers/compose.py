"""Reads the services of a compose file, without starting them."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from dagfix.project.containers.container import Container, Mount, PipInstall
from dagfix.project.containers.dockerfile import read_dockerfile
from dagfix.project.containers.shell import UNKNOWN, expanded, pip_arguments, words
from dagfix.project.read_files import decoded, small_file

_Part = tuple[Path, dict[str, Any]]
"""A file, and what it says of one service."""


def read_compose(path: Path) -> dict[str, Container]:
    """By service. Its override file counts too, as it does for `docker compose up`."""
    parts: dict[str, list[_Part]] = {}
    for file in (path, path.with_name(f"{path.stem}.override{path.suffix}")):
        for name, service in _services(file).items():
            parts.setdefault(name, []).extend(_with_extended(file, service))
    return {name: _container(path, its) for name, its in parts.items()}


def _services(path: Path) -> dict[str, dict[str, Any]]:
    import yaml

    class Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
        """Scalars stay as they are written: `yes`, `1.10` and `0755` are text to a container."""

    for tag in ("bool", "int", "float", "timestamp"):
        Loader.add_constructor(f"tag:yaml.org,2002:{tag}", Loader.construct_yaml_str)
    Loader.add_constructor(None, lambda loader, node: None)  # !reset and its like
    try:
        document = yaml.load(decoded(small_file(path)), Loader)
    except (yaml.YAMLError, RecursionError):
        return {}
    services = _mapping(_mapping(document).get("services"))
    return {str(name): service for name, service in services.items() if isinstance(service, dict)}


def _with_extended(path: Path, service: dict[str, Any]) -> list[_Part]:
    parts = [(path, service)]
    while extends := parts[0][1].get("extends"):
        base = _mapping(extends) or {"service": extends}
        file = _host_path(parts[0][0], base.get("file")) or parts[0][0]
        part = (file, _services(file).get(_text(base.get("service")), {}))
        if part in parts:
            break
        parts.insert(0, part)
    return parts


def _container(path: Path, parts: Sequence[_Part]) -> Container:
    container = Container(path, path.parent)
    for file, service in parts:
        if "build" in service:
            container = _built(file, service["build"])
        elif "image" in service and container.path == path:
            container.image = _text(service["image"])
    container.path = path
    for file, service in parts:
        for name, value in _assignments(service.get("environment")):
            container.set_variable(name, value, file)
        container.mounts += filter(None, (_mount(file, volume) for volume in _list(service.get("volumes"))))
        env_files = (_host_path(file, _mapping(it).get("path", it)) for it in _list(service.get("env_file")))
        container.env_files += filter(None, env_files)
        container.workdir /= _text(service.get("working_dir"))
        scripts = [_text(it) for key in ("entrypoint", "command") for it in _list(service.get(key))]
        installs = (arguments for script in scripts for arguments in pip_arguments(script))
        container.pip_installs += [PipInstall(arguments, container.workdir, file) for arguments in installs]
    if (added := container.variables.pop("_PIP_ADDITIONAL_REQUIREMENTS", None)) and added.value:
        container.pip_installs.append(PipInstall(tuple(words(added.value)), container.workdir, added.path))
    return container


def _built(path: Path, build: object) -> Container:
    details = _mapping(build) or {"context": build}
    context = _host_path(path, details.get("context")) or path.parent
    dockerfile = context / (_text(details.get("dockerfile")).replace(UNKNOWN, "") or "Dockerfile")
    arguments = {name: value for name, value in _assignments(details.get("args")) if UNKNOWN not in value}
    return read_dockerfile(dockerfile, context, arguments, _text(details.get("target")))


def _assignments(written: object) -> Iterator[tuple[str, str]]:
    """A name with no value takes it from the machine that runs the container."""
    if isinstance(written, dict):
        yield from ((str(name), _text(it) if isinstance(it, str) else UNKNOWN) for name, it in written.items())
    else:
        pairs = (_text(item).partition("=") for item in _list(written))
        yield from ((name, value if equals else UNKNOWN) for name, equals, value in pairs)


def _mount(path: Path, volume: object) -> Mount | None:
    if isinstance(volume, dict):
        source, target = _text(volume.get("source"), path), _text(volume.get("target"))
    else:
        source, target, *_ = [*_text(volume, path).split(":"), ""]
    if not (source.startswith((".", "/")) and target.startswith("/")) or UNKNOWN in source + target:
        return None
    return Mount(PurePosixPath(target), Path(os.path.normpath(path.parent / source)))


def _host_path(path: Path, written: object) -> Path | None:
    text = _text(written, path)
    return Path(os.path.normpath(path.parent / text)) if text and UNKNOWN not in text else None


def _text(written: object, path: Path | None = None) -> str:
    return expanded(written, {"PWD": str(path.parent)} if path else {}) if isinstance(written, str) else ""


def _mapping(written: object) -> dict[str, Any]:
    return written if isinstance(written, dict) else {}


def _list(written: object) -> list[Any]:
    return written if isinstance(written, list) else [written] if written else []
