"""Runs the formatters and linters that a checkout configures, as its own CI would.

It finds their settings by itself, not through dagfix, whose reading of them is what it checks.
"""

import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml

# For each tool: a file's name, and the text that makes it the tool's.
_CONFIGS = {
    "ruff": {"ruff.toml": "", ".ruff.toml": "", "pyproject.toml": "[tool.ruff"},
    "black": {"pyproject.toml": "[tool.black]"},
    "isort": {".isort.cfg": "", "pyproject.toml": "[tool.isort]", "setup.cfg": "isort]", "tox.ini": "isort]"},
    "flake8": {".flake8": "", "setup.cfg": "[flake8]", "tox.ini": "[flake8]"},
    "pylint": {"pylintrc": "", ".pylintrc": "", "pyproject.toml": "[tool.pylint", "setup.cfg": "[pylint"},
}
_HOOKS = {"ruff-check": "ruff"}
_WRITING_ARGUMENTS = re.compile(r"--(fix|unsafe-fixes|exit-non-zero|show-fixes|output|init-hook|load-plugins|quiet).*")
_RUNS_CODE = re.compile(r"(init[-_]hook|load[-_]plugins|local-plugins|extension[-_]pkg|unsafe[-_]load)")
# These depend on what is installed, or on which files are checked together.
_UNSTEADY = {"import-error", "no-name-in-module", "duplicate-code", "cyclic-import"}

Findings = Counter[tuple[str, str, str]]
"""How often each tool says each thing of each file."""


def findings(root: Path, files: Sequence[str]) -> Findings:
    """`root` is a scratch copy: the settings by which flake8 and pylint would run its code are spoilt in it."""
    groups: dict[tuple[str, Path, tuple[str, ...]], list[Path]] = {}
    for file in (root / name for name in files if name.endswith(".py") and (root / name).exists()):
        for use in _uses(root, file):
            groups.setdefault(use, []).append(file)
    return Counter(
        (tool, Path(folder, path).relative_to(root).as_posix(), said)
        for (tool, folder, arguments), paths in groups.items()
        for path, said in _ask(tool, folder, [*arguments, *map(str, paths)])
    )


def tools_of(root: Path, files: Sequence[str]) -> set[str]:
    return {tool for name in files if name.endswith(".py") for tool, _, _ in _uses(root, root / name)}


def _uses(root: Path, file: Path) -> Iterator[tuple[str, Path, tuple[str, ...]]]:
    """Each tool that covers the file, where to run it, and the arguments of its pre-commit hook."""
    hooks = _hooks(root, file.relative_to(root).as_posix())
    folders = [folder for folder in file.parents if folder.is_relative_to(root)]
    used = {}
    for tool, configs in _CONFIGS.items():
        candidates = ((folder / name, mark) for folder in folders for name, mark in configs.items())
        config = next((path for path, mark in candidates if path.is_file() and mark in _text(path)), None)
        if config and tool in ("flake8", "pylint"):
            _disarm(config)
        if config or tool in hooks:
            used[tool] = root if config is None or hooks.get(tool) else config.parent
    if "ruff-format" in hooks or ("ruff" in used and "black" not in used):
        used["ruff-format"] = used.get("ruff", root)
    return ((tool, folder, tuple(hooks.get(tool, ()))) for tool, folder in used.items())


def _text(path: Path) -> str:
    return path.read_text(errors="replace")


def _disarm(config: Path) -> None:
    if _RUNS_CODE.search(text := _text(config)):
        config.unlink()  # it may be a link that leads out of the copy
        config.write_text(_RUNS_CODE.sub(lambda found: found[0][::-1], text))


def _hooks(root: Path, name: str) -> dict[str, list[str]]:
    file = root / ".pre-commit-config.yaml"
    config = yaml.safe_load(_text(file)) if file.is_file() else {}
    config = config if isinstance(config, dict) else {}  # pre-commit no longer reads its first format, a list
    return {
        _HOOKS.get(hook["id"], hook["id"]): [
            word for word in map(str, hook.get("args", ())) if not _WRITING_ARGUMENTS.match(word)
        ]
        for repo in config.get("repos", ())
        for hook in repo.get("hooks", ())
        if all(
            re.search(one.get("files", ""), name) and not re.search(one.get("exclude", "^$"), name)
            for one in (config, hook)
        )
    }


def _ask(tool: str, folder: Path, arguments: list[str]) -> list[tuple[str, str]]:
    def run(program: str, *options: str) -> str:
        command = [str(Path(sys.executable).parent / program), *options, *arguments]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode and not done.stdout:
            print(f"{folder.name}: {tool} does not run: {done.stderr.strip()[-200:]}", file=sys.stderr)
        return done.stdout

    if tool == "ruff":
        output = run("ruff", "check", "--no-cache", "--no-fix", "--force-exclude", "--output-format=json")
        return [(found["filename"], found["code"] or found["message"]) for found in json.loads(output or "[]")]
    if tool == "flake8":
        return re.findall(r"^(.+\.py) (\w+)$", run("flake8", "--format=%(path)s %(code)s"), re.MULTILINE)
    if tool == "pylint":
        output = run(
            "pylint", "--persistent=n", "--jobs=1", "--output-format=text", "--msg-template={abspath} {symbol}"
        )
        return [
            found for found in re.findall(r"^(/.+\.py) ([\w-]+)$", output, re.MULTILINE) if found[1] not in _UNSTEADY
        ]
    commands = {
        "ruff-format": ("ruff", "format", "--no-cache", "--force-exclude"),
        "black": ("black", "--quiet", "--no-color"),
        "isort": ("isort", "--filter-files"),
    }
    paths = re.findall(r"^--- (.+\.py)\b", run(*commands[tool], "--diff"), re.MULTILINE)
    return [(path, "would change it") for path in paths]
