"""One command of one build of dagfix, on a scratch copy of one checkout."""

import json
import os
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import unified_diff
from pathlib import Path

import project_checks
from damage import damage


@dataclass(frozen=True)
class Command:
    program: Path
    arguments: Sequence[str]
    """The command's name first."""
    without_tools: bool = False
    """dagfix finds no working ruff, black or isort."""


@dataclass
class Trial:
    findings: list[dict] = field(default_factory=list)
    changed: dict[str, str] = field(default_factory=dict)
    """The new text of each file."""
    faults: list[str] = field(default_factory=list)
    not_run: str = ""
    tools: set[str] = field(default_factory=set)


def scratch_copy(checkout: Path, scratch: Path) -> Path:
    root = scratch.resolve() / checkout.name
    shutil.copytree(checkout, root, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    (root / ".git").mkdir()
    return root


def rewrite(command: Command, root: Path, dag_folder: str) -> Trial:
    report, saved = root.parent / "report.json", _stamps(root)
    environment = os.environ | {"NO_COLOR": "1"}
    if command.without_tools:
        environment["PATH"] = f"{broken_tools(root.parent)}{os.pathsep}{environment['PATH']}"
    arguments = [
        command.program,
        *command.arguments,
        root / dag_folder,
        "--no-verify",
        "--no-measure",
        "--report",
        report,
    ]
    done = subprocess.run(arguments, cwd=root, env=environment, capture_output=True, text=True, check=False)
    if "Traceback" in done.stderr or done.returncode not in (0, 1, 2):
        return Trial(faults=["crash: " + done.stderr[-2000:]])
    if done.returncode == 2:
        return Trial(not_run=done.stderr.strip().rpartition("\n")[2])
    written = [name for name, stamp in _stamps(root).items() if stamp != saved.get(name)]
    document = json.loads(report.read_text())
    return Trial([*document["changes"], *document["left"]], {name: text_of(root / name) for name in sorted(written)})


def broken_tools(scratch: Path) -> Path:
    folder = scratch / "bin"
    folder.mkdir(exist_ok=True)
    for name in "ruff", "black", "isort":
        (folder / name).write_text("#!/bin/sh\nexit 127\n")
        (folder / name).chmod(0o755)
    return folder


def _stamps(root: Path) -> dict[str, tuple[int, int]]:
    files = (path for path in root.rglob("*") if path.is_file() and not path.is_symlink())
    stats = ((path.relative_to(root).as_posix(), path.stat()) for path in files)
    return {name: (stat.st_mtime_ns, stat.st_size) for name, stat in stats if not re.match(r"\.(git|dagfix)/", name)}


def text_of(path: Path) -> str:
    return path.read_bytes().decode(errors="replace") if path.is_file() else ""


def judge(trial: Trial, command: Command, checkout: Path, root: Path, dag_folder: str) -> None:
    """Adds the faults of a rewrite that `root` holds."""
    trial.faults += [
        f"invalid output: {one['path']}" for one in trial.findings if "valid code" in (one["reason"] or "")
    ]
    if not trial.changed:
        return
    before = {name: text_of(checkout / name) for name in trial.changed}
    trial.faults += damage(before, trial.changed)
    second = rewrite(command, root, dag_folder)
    trial.faults += [*second.faults, *(f"a second run changes {name}" for name in second.changed)]
    names = list(trial.changed)
    trial.tools = project_checks.tools_of(root, names)
    if found := project_checks.findings(root, names):
        original = scratch_copy(checkout, root.parent / "original")
        new = found - project_checks.findings(original, names)
        trial.faults += [
            f"{name}: {tool}: {said}" + f" ({count} times)" * (count > 1) for (tool, name, said), count in new.items()
        ]


def diff(old: dict[str, str], new: dict[str, str], checkout: Path) -> str:
    """Between two rewrites of a checkout. The empty one is the checkout itself."""
    lines: list[str] = []
    for name in sorted(old.keys() | new.keys()):
        sides = [side.get(name, text_of(checkout / name)).splitlines() for side in (old, new)]
        lines += unified_diff(*sides, f"a/{name}", f"b/{name}", lineterm="")
    return "".join(line + "\n" for line in lines)


def changed_findings(old: Trial, new: Trial) -> list[str]:
    """Each that only one of two builds reports, with `-` or `+`."""

    def described(trial: Trial) -> Counter[tuple[str, int, str]]:
        return Counter(
            (
                one["path"],
                one["line"],
                f"{one['codemod']}, {one['outcome']}: {one['message']}" + f" ({one['reason']})" * bool(one["reason"]),
            )
            for one in trial.findings
        )

    gone, come = described(old) - described(new), described(new) - described(old)
    rows = [
        (path, line, number, text) for number, side in enumerate((gone, come)) for path, line, text in side.elements()
    ]
    return [f"{'-+'[number]} {path}:{line}: {text}" for path, line, number, text in sorted(rows)]
