"""The files around the DAGs that describe the Airflow which runs them: images, requirements, charts, Terraform."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from dagfix.project.layout import Layout
from dagfix.project.read_files import decoded, small_file

if TYPE_CHECKING:
    import yaml

_ENV_FILE = r"\.env(\..*|rc)? | .*\.env"
_FILE_NAME = re.compile(
    rf"""(?ix) .*(requirements|constraints).*\.(txt|in) | (base|common|main|prod|production|dev|test)\.(txt|in)
    | .*(docker|container)file.* | pipfile(\.lock)? | (poetry|uv|pdm)\.lock | (pyproject|pylock)\.toml | setup\.(py|cfg)
    | .*(compose|values|environment|mwaa|airflow|helm|configmap|kustomization|override).*\.ya?ml
    | makefile | tox\.ini | .*\.(tf|tfvars) | {_ENV_FILE} | .*airflow.*\.cfg(\.\w+)?
    | .*(startup|entrypoint).*\.sh | mwaa-local-env"""
)
_COMMENT = re.compile(r"(?:^|[ \t])#.*", re.MULTILINE)
_TERRAFORM_COMMENT = re.compile(r"(?:^|[ \t])(?://.*|/\*(?s:.*?)(?:\*/|\Z))", re.MULTILINE)
_WORD = r"""["']?([\w.:/+@-]+)["']?[ \t]*$"""
_ASSIGNMENT = re.compile(rf"^[ \t]*(?:(?:ARG|ENV|export)[ \t]+)?(\w+)[ \t]*[?:]?=[ \t]*{_WORD}", re.MULTILINE)
_TERRAFORM_DEFAULT = re.compile(
    r"""variable\s+"?([\w-]+)"?\s*\{(?:[^{}]|\{[^{}]*\})*?\bdefault\s*=\s*"?([\w.:/+@-]+)"""
)
_REFERENCE = re.compile(
    r"\$[{(](?:var\.|local\.)?(\w+)(?::?[-=]([^${}()\n]*))?[})]|\$(\w+)|(?<![\w.])(?:var|local)\.(\w+)"
)


def describes_deployment(name: str) -> bool:
    return _FILE_NAME.fullmatch(name) is not None


class Deployment:
    def __init__(self, layout: Layout, files: Iterable[Path]) -> None:
        self.layout = layout
        self._paths = [path for path in files if describes_deployment(path.name)]

    @cached_property
    def texts(self) -> dict[Path, str]:
        """Without comments, and with the variables filled in that have a value. Each line keeps its number."""
        written = {path: _uncommented(path) for path in self._paths}
        shared = _shared_variables(written)
        return {path: _filled_in(path, text, shared[path.parent]) for path, text in written.items()}

    def nearest(self, paths: set[Path]) -> set[Path]:
        """In a monorepo, each DAG folder goes by the files of the nearest folder above it that has any."""
        chosen: set[Path] = set()
        for dag_folder in self.layout.dag_folders:
            for folder in (dag_folder, *dag_folder.parents):
                if near := {path for path in paths if path.is_relative_to(folder)}:
                    chosen |= near
                    break
        return chosen


def yaml_mappings(path: Path, text: str) -> Iterator[tuple[str, dict[str, "yaml.ScalarNode"]]]:
    """Each mapping of a YAML file, as the key that it is under and its plain values. A template of one has none."""
    if path.suffix not in (".yaml", ".yml"):
        return
    import yaml

    try:
        pending: list[tuple[str, yaml.Node]] = [("", node) for node in yaml.compose_all(text, yaml.SafeLoader)]
    except (yaml.YAMLError, RecursionError):
        return
    seen: set[yaml.Node] = set()
    for key, node in pending:
        if node in seen:
            continue  # an alias
        seen.add(node)
        if isinstance(node, yaml.SequenceNode):
            pending += [(key, item) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            pairs = [(name.value, value) for name, value in node.value if isinstance(name, yaml.ScalarNode)]
            pending += pairs
            yield key, {name: value for name, value in pairs if isinstance(value, yaml.ScalarNode)}


def _uncommented(path: Path) -> str:
    text = decoded(small_file(path)).replace("\r\n", "\n")
    if _is_terraform(path):
        text = _TERRAFORM_COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    return _COMMENT.sub("", text) if "#" in text else text


def _is_terraform(path: Path) -> bool:
    return path.suffix in (".tf", ".tfvars")


def _shared_variables(texts: dict[Path, str]) -> defaultdict[Path, dict[str, str]]:
    """By folder: Compose reads `.env`, and Terraform every file of a module, the `.tfvars` last."""
    found: defaultdict[Path, dict[str, str]] = defaultdict(dict)
    for path in sorted(texts, key=lambda path: (path.suffix == ".tfvars", path)):
        if _is_terraform(path) or path.name == ".env":
            found[path.parent].update(_ASSIGNMENT.findall(texts[path]))
            found[path.parent].update(_TERRAFORM_DEFAULT.findall(texts[path]))
    return found


def _filled_in(path: Path, text: str, shared: dict[str, str]) -> str:
    if _is_terraform(path):
        known = shared

        def as_assignment(block: re.Match[str]) -> str:
            return f"{block[1]} = {known[block[1]]}" + "\n" * block[0].count("\n")

        text = _TERRAFORM_DEFAULT.sub(as_assignment, text)
    elif "$" in text:
        known = shared | dict(_ASSIGNMENT.findall(text))
    else:
        return text
    return _REFERENCE.sub(lambda use: known.get(use[1] or use[3] or use[4]) or use[2] or use[0], text)
