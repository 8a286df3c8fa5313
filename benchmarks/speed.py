"""CPU time and memory of dagfix beside ast.parse, ruff's AIR rules and airflint, in one run.

Each tool is a process of its own, start-up included, and gets the same Python files. Of the repeats, the least counts.
Exit status 1 means that a target was missed.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from projects import write_one_file, write_project, write_subdag_chain
from uv import find_uv_bin

from checkouts import add_options, checkouts
from dagfix.project.load_workspace import load_workspace

BIN = Path(sys.executable).parent
PARSE = """
import ast, sys, warnings
warnings.simplefilter("ignore")
for path in sys.argv[1:]:
    try:
        ast.parse(open(path, "rb").read())
    except (SyntaxError, ValueError):
        pass
"""
# airflint's command stops at the first file that it crashes on, so its rules are called for each file.
AIRFLINT = """
import sys
from refactor import Session
from airflint.rules.use_function_level_imports import UseFunctionLevelImports
from airflint.rules.use_jinja_variable_get import UseJinjaVariableGet
session = Session(rules=[UseFunctionLevelImports, UseJinjaVariableGet])
for path in sys.argv[1:]:
    try:
        session.run(open(path, encoding="utf-8").read())
    except Exception:
        pass
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def cost(command: Sequence[str | Path], repeats: int) -> Cost:
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryFile() as errors:
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            errors.seek(0)
            if process.returncode not in (0, 1) or b"Traceback" in errors.read():
                sys.exit(f"{command[0]} failed with status {process.returncode}")
        runs.append(
            Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
        )
    return min(runs, key=lambda run: run.seconds)


def costs(dag_folder: Path, repeats: int, airflint: Path | None) -> dict[str, Cost]:
    files = [path for path in load_workspace([dag_folder]).sources if path.suffix == ".py"]
    commands: dict[str, Sequence[str | Path]] = {
        "ast.parse": [sys.executable, "-c", PARSE, *files],
        "ruff": [BIN / "ruff", "check", "--isolated", "--no-cache", "--preview", "--select", "AIR", *files],
        "check": [BIN / "dagfix", "check", dag_folder],
        "dry run": [BIN / "dagfix", "apply", "--dry-run", dag_folder],
    }
    found = {name: cost(command, repeats) for name, command in commands.items()}
    return found | ({"airflint": cost([airflint, "-c", AIRFLINT, *files], 1)} if airflint else {})


def show(label: str, found: dict[str, Cost]) -> None:
    base = found["ast.parse"].seconds
    cells = (f"{name} {spent.seconds:6.2f} s {spent.seconds / base:5.1f}x" for name, spent in found.items())
    print(f"{label[:26]:26}", *cells, f"{found['dry run'].megabytes:5.0f} MB", sep=" | ", flush=True)


def install_airflint(folder: Path) -> Path:
    """It brings no Airflow here, so it imports none of the files' operators, which only spares it time."""
    python = folder / "bin/python"
    subprocess.run([find_uv_bin(), "venv", "--quiet", "--python", sys.executable, folder], check=True)
    subprocess.run([find_uv_bin(), "pip", "install", "--quiet", "--python", python, "airflint"], check=True)
    return python


def meets_targets(generated: dict[int, dict[str, Cost]], corpus: dict[str, Cost] | None) -> bool:
    targets = {}
    inputs = {f"{size} DAG files": found for size, found in generated.items()}
    for label, found in (inputs | ({"all checkouts": corpus} if corpus else {})).items():
        ratio = found["check"].seconds / found["ast.parse"].seconds
        targets[f"{label}: check takes {ratio:.1f} times ast.parse (target: 8, aim: 5)"] = ratio <= 8
    for size, found in generated.items():
        if size // 10 in generated:
            growth = max(found[tool].seconds / generated[size // 10][tool].seconds for tool in ("check", "dry run"))
            targets[f"ten times the files take {growth:.1f} times as long (target: 12)"] = growth <= 12
        if size == 10_000:
            peak = max(found[tool].megabytes for tool in ("check", "dry run"))
            targets[f"{size} DAG files take {peak:.0f} MB (target: under 1000)"] = peak < 1000
    for text, met in targets.items():
        print(f"{'ok' if met else 'MISSED':6} {text}")
    return all(targets.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, help="a folder of checkouts")
    add_options(parser)
    parser.add_argument("--sizes", type=int, nargs="*", default=[1000, 10_000], help="of the generated projects")
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--no-airflint", action="store_true")
    options = parser.parse_args()
    generated, total = {}, None
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        airflint = None if options.no_airflint else install_airflint(scratch / "airflint")
        for size in options.sizes:
            peer = airflint if size == min(options.sizes) else None
            generated[size] = costs(write_project(scratch / "many", size), options.repeats, peer)
            show(f"{size} DAG files", generated[size])
            show(
                f"one file of {size // 10} tasks",
                costs(write_one_file(scratch / "one", size // 10), options.repeats, None),
            )
            shutil.rmtree(scratch / "many")
            shutil.rmtree(scratch / "one")
        for count in (75, 300) if options.sizes else ():
            folder = write_subdag_chain(scratch / f"chain_{count}", count)
            show(f"{count} chained SubDAGs", costs(folder, options.repeats, None))
        results = []
        for checkout, folder in checkouts(options.corpus, options).items() if options.corpus else ():
            results.append(costs(checkout / folder, options.repeats, airflint))
            show(checkout.name, results[-1])
        if results:
            by_tool = {name: [found[name] for found in results] for name in results[0]}
            total = {
                name: Cost(sum(c.seconds for c in all_), max(c.megabytes for c in all_))
                for name, all_ in by_tool.items()
            }
            show("all checkouts", total)
    return int(not meets_targets(generated, total))


if __name__ == "__main__":
    sys.exit(main())
