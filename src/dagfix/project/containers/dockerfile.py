"""Reads a Dockerfile, without building it."""

import contextlib
import copy
import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from dagfix.project.containers.container import Container, Mount, PipInstall
from dagfix.project.containers.shell import UNKNOWN, expanded, pip_arguments, words
from dagfix.project.read_files import decoded, small_file

_COMMENT = re.compile(r"^[ \t]*#.*\n?", re.MULTILINE)
_CONTINUATION = re.compile(r"\\[ \t]*\n+")
_HERE_DOCUMENT = re.compile(r"""<<-?["']?([A-Za-z_]\w*)""")


def read_dockerfile(
    path: Path, context: Path, arguments: Mapping[str, str] | None = None, target: str | None = None
) -> Container:
    """The `target` stage, or else the last. `arguments` are those of the build."""
    build = _Build(path, context, arguments or {})
    for instruction, text in _instructions(decoded(small_file(path))):
        build.follow(instruction, text)
    return build.stages.get(target or "", build.stage)


def _instructions(text: str) -> Iterator[tuple[str, str]]:
    lines = iter(_CONTINUATION.sub("", _COMMENT.sub("", "\n".join(text.splitlines()))).split("\n"))
    for line in lines:
        if document := _HERE_DOCUMENT.search(line):
            for inner in lines:
                if inner.strip() == document[1]:
                    break
                line += f"\n{inner}"
        if len(parts := line.split(None, 1)) == 2:
            yield parts[0].upper(), parts[1].strip()


class _Build:
    def __init__(self, path: Path, context: Path, given: Mapping[str, str]) -> None:
        self._path, self._context, self._given = path, context, given
        self._arguments: dict[str, str] = {}
        self.stage = Container(path, context)
        self.stages: dict[str, Container] = {}

    def follow(self, instruction: str, text: str) -> None:
        if instruction == "FROM":
            self._begin_stage(self._operands(text))
        elif instruction == "ARG":
            for name, equals, default in (word.partition("=") for word in words(text)):
                value = self._expanded(default) if equals else self._arguments.get(name, UNKNOWN)
                self._arguments[name] = self._given.get(name, value)
        elif instruction == "ENV":
            for name, value in [(name, self._expanded(value)) for name, value in _assignments(words(text))]:
                self.stage.set_variable(name, value, self._path)
        elif instruction == "WORKDIR":
            self.stage.workdir /= " ".join(self._operands(text))
        elif instruction in ("COPY", "ADD"):
            self._copy(text)
        elif instruction == "RUN":
            script = " ".join(self._operands(text)) if text.startswith('["') else self._expanded(text)
            self.stage.pip_installs += [PipInstall(it, self.stage.workdir, self._path) for it in pip_arguments(script)]

    def _begin_stage(self, operands: list[str]) -> None:
        image = operands[0] if operands else ""
        if image in self.stages:
            self.stage = copy.deepcopy(self.stages[image])
        else:
            self.stage = Container(self._path, self._context, image)
            if "airflow" in image or "astro" in image:
                self.stage.workdir = PurePosixPath(self.stage.airflow_home)
            if "astro" in image:  # its ONBUILD steps
                self.stage.mounts.append(Mount(self.stage.workdir, self._context))
                self.stage.pip_installs.append(PipInstall(("-r", "requirements.txt"), self.stage.workdir, self._path))
        self.stages[operands[-1] if operands else ""] = self.stage

    def _copy(self, text: str) -> None:
        if origin := re.search(r"--from=(\S+)", text):
            # An earlier stage often builds the packages that this one takes over.
            if earlier := self.stages.get(origin[1]):
                self.stage.pip_installs += [it for it in earlier.pip_installs if it not in self.stage.pip_installs]
                self.stage.mounts[:0] = [mount for mount in earlier.mounts if mount not in self.stage.mounts]
            return
        *patterns, destination = self._operands(text) or [UNKNOWN]
        if UNKNOWN in destination:
            return
        inside = PurePosixPath(os.path.normpath(self.stage.workdir / destination))
        for source in (source for pattern in patterns for source in self._matching(pattern)):
            into_folder = destination.endswith(("/", ".")) or inside == self.stage.workdir or len(patterns) > 1
            self.stage.mounts.append(
                Mount(inside / source.name if into_folder and source.is_file() else inside, source)
            )

    def _matching(self, pattern: str) -> list[Path]:
        relative = os.path.normpath(f"/{pattern}").lstrip("/")
        with contextlib.suppress(ValueError, OSError):
            return sorted(self._context.glob(relative)) if relative else [self._context]
        return []

    def _operands(self, text: str) -> list[str]:
        """In the shell's form or as a JSON list, without the options in front."""
        text = re.sub(r"^(--\S+\s+)*", "", text)
        operands = words(text)
        if text.startswith("["):
            with contextlib.suppress(ValueError, RecursionError):
                operands = list(map(str, json.loads(text)))
        return list(map(self._expanded, operands))

    def _expanded(self, text: str) -> str:
        variables = {name: stated.value for name, stated in self.stage.variables.items()}
        return expanded(text, {"AIRFLOW_HOME": self.stage.airflow_home, **self._arguments, **variables})


def _assignments(operands: list[str]) -> list[tuple[str, str]]:
    if operands and "=" not in operands[0]:
        return [(operands[0], " ".join(operands[1:]))]
    return [(name, value) for name, _, value in (operand.partition("=") for operand in operands)]
