"""Picks the containers that run the DAGs from among all that a project describes."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from dagfix.project.containers.compose import read_compose
from dagfix.project.containers.container import Container
from dagfix.project.containers.dockerfile import read_dockerfile
from dagfix.project.layout import Layout

_DOCKERFILE = re.compile(r"(?i)(?!.*\.(?:dockerignore|md|py|sh)$).*(?:docker|container)file.*")
_COMPOSE_FILE = re.compile(r"(?i)(?!.*\.override\.)(?!.*composer).*compose.*\.ya?ml")
_AIRFLOW_IMAGE = re.compile(r"(?i)airflow|astro|mwaa")
_PARSES_DAGS = re.compile(r"dag.?processor|scheduler")
_SIDE_USE = re.compile(r"(?i)(?<![a-z])(?:tests?|ci|e2e|integration|devcontainer|docs?|examples?)(?![a-z])")


def describes_container(name: str) -> bool:
    return bool(_DOCKERFILE.fullmatch(name) or _COMPOSE_FILE.fullmatch(name))


def airflow_containers(layout: Layout, files: Iterable[Path]) -> list[Container]:
    """One for each file that describes any, the likeliest first: nearest the DAG folder, and compose files ahead."""
    paths = [path for path in files if describes_container(path.name)]
    dockerfiles = {path: _built_alone(path, layout) for path in paths if _DOCKERFILE.fullmatch(path.name)}
    images = [container for container in dockerfiles.values() if _runs_airflow(container)]
    services = [it for path in paths if path not in dockerfiles for it in _parsing_service(path, images)]

    def rank(container: Container) -> tuple[object, ...]:
        path, name = container.path, layout.relative(container.path)
        has_dags = any(layout.holds_dags(mount.source) for mount in container.mounts)
        distance = (0, 0) if has_dags else layout.distance_from_dags(path.parent)
        return _has_side_use(path, layout.root), distance, path in dockerfiles, len(path.parts), len(name), name

    return sorted([*services, *images], key=rank)


def _built_alone(path: Path, layout: Layout) -> Container:
    """Nothing says from which folder it is built, so take the nearest that has most of what it copies."""
    contexts = [folder for folder in path.parents if folder.is_relative_to(layout.root)] or [path.parent]
    return max((read_dockerfile(path, context) for context in contexts), key=lambda built: len(built.mounts))


def _parsing_service(path: Path, images: list[Container]) -> Iterator[Container]:
    services = {name: it for name, it in read_compose(path).items() if _runs_airflow(it) or "airflow" in name}
    if services:
        service = services[max(services, key=lambda it: (bool(_PARSES_DAGS.search(it)), len(services[it].variables)))]
        # It often names an image that is built from the Dockerfile beside it.
        beside = [image for image in images if image.path.is_relative_to(path.parent)]
        if beside and all(install.path == path for install in service.pip_installs):
            built = min(beside, key=lambda image: (_has_side_use(image.path, path.parent), len(str(image.path))))
            service.image, service.context, service.workdir = built.image, built.context, built.workdir
            service.variables = built.variables | service.variables
            service.mounts[:0] = built.mounts
            service.pip_installs[:0] = built.pip_installs
        yield service


def _has_side_use(path: Path, root: Path) -> bool:
    return _SIDE_USE.search(str(path.relative_to(root))) is not None


def _runs_airflow(container: Container) -> bool:
    installed = (word for install in container.pip_installs for word in install.arguments)
    places = (str(mount.inside) for mount in container.mounts)
    return bool(
        _AIRFLOW_IMAGE.search(container.image)
        or any(name.startswith(("AIRFLOW__", "AIRFLOW_HOME")) for name in container.variables)
        or any(word.startswith("apache-airflow") for word in installed)
        or any(place.endswith("/dags") for place in places)
    )
