"""How much parse time `dagfix apply` removes from real repositories, beside what airflint removes.

Each tool rewrites a copy of each checkout, and dagfix times all of them. Seconds are for one pass, without the fixed
cost of each file. The *limit* is the floor plus Airflow's own work on those DAGs.

In the file of --folders, a third column gives options for dagfix, such as `--airflow 2.11`. Exit status 1 means that a
target was missed.
"""

import argparse
import json
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

from checkouts import add_options, checkouts

# Its command stops at the first file that it crashes on, so its rules are called for each file. Its manual has
# autoflake follow.
_AIRFLINT = """
import pathlib, sys
import autoflake
from refactor import Session
from airflint.rules.use_function_level_imports import UseFunctionLevelImports
from airflint.rules.use_jinja_variable_get import UseJinjaVariableGet
session = Session(rules=[UseFunctionLevelImports, UseJinjaVariableGet])
for path in pathlib.Path(sys.argv[1]).rglob("*.py"):
    try:
        old = path.read_text("utf-8")
        new = session.run(old)
        if new != old:
            path.write_text(autoflake.fix_code(new, remove_all_unused_imports=True), "utf-8")
    except Exception:
        pass
"""
_TOOLS = ("default", "unsafe", "airflint")
_SHARE, _RATIO, _RATIO_IF_UNSAFE = 0.8, 1.3, 1.1


@dataclass(frozen=True)
class Checkout:
    path: Path
    dag_folder: str
    options: Sequence[str]
    """For dagfix, such as `--airflow 2.11`."""


@dataclass(frozen=True)
class Result:
    before: float
    after: float
    floor: float
    limit: float
    timed: int
    files: int
    broken: int
    """Files that no longer load, or whose DAGs differ."""
    lookups: tuple[int, int]
    verdict: str

    @classmethod
    def of(cls, report: dict) -> "Result | None":
        total, timed = report["total"], [file for file in report["files"] if file["change"]]
        if not timed:
            return None
        costs = (cost for file in timed if file["after"] for cost in file["after"]["costs"])
        limit = total["floor_s"] + sum(cost["seconds"] for cost in costs if cost["kind"] == "airflow")
        broken = sum(file["proof"] == "different" for file in report["files"])
        old, new = (sum(f[side]["variable_lookups"] for f in timed if f[side]) for side in ("before", "after"))
        seconds = total["before_s"], total["after_s"], total["floor_s"], limit
        return cls(*seconds, len(timed), len(report["files"]), broken, (old, new), total["verdict"])

    @property
    def removed(self) -> float:
        """Of the time above the floor."""
        return (self.before - self.after) / max(self.before - self.floor, 1e-9)

    @property
    def ratio(self) -> float:
        return self.after / self.limit


def show_savings(projects: Sequence[Checkout], tools: Sequence[str], reports: Path | None) -> bool:
    """Whether the targets are met. Each run's report and output are kept in `reports`."""
    print("| Repository | Tool | Files timed | Before | After | Floor | Limit | Removed | Times the limit ", end="")
    print("| Variable reads | Files broken |\n" + "|---" * 11 + "|")
    results: dict[str, list[Result]] = {tool: [] for tool in tools}
    for checkout in projects:
        python = None
        for tool in tools:
            with tempfile.TemporaryDirectory() as scratch:
                report = (reports or Path(scratch)).resolve() / f"{checkout.path.name}-{tool}.json"
                python = _run(checkout, tool, python, Path(scratch), report) or python
                result = Result.of(json.loads(report.read_text())) if report.exists() else None
            results[tool] += [result] if result else []
            print(_row(checkout.path.name, tool, result), flush=True)
    for tool, found in results.items():
        if found:
            print(_row("Total; the median ratio", tool, _total(found), statistics.median(r.ratio for r in found)))
    return _meets_targets(results, len(projects))


def _run(checkout: Checkout, tool: str, python: str | None, scratch: Path, report: Path) -> str | None:
    """Returns the interpreter that dagfix used."""
    copy = scratch / checkout.path.name
    shutil.copytree(checkout.path, copy, symlinks=True, ignore=shutil.ignore_patterns(".git", ".dagfix"))
    (copy / ".git").mkdir()
    words: list[str | Path] = ["apply", checkout.dag_folder, *(["--unsafe"] if tool == "unsafe" else [])]
    if tool == "airflint":
        _rewrite_with_airflint(copy / checkout.dag_folder, python or sys.executable, scratch)
        words = ["compare", checkout.path.resolve() / checkout.dag_folder, checkout.dag_folder]
    report.parent.mkdir(parents=True, exist_ok=True)
    report.unlink(missing_ok=True)
    command = [sys.executable, "-m", "dagfix", *words, *checkout.options, "--keep-going", "--report", report]
    said = subprocess.run(command, cwd=copy, stdin=subprocess.DEVNULL, capture_output=True, text=True).stderr
    report.with_suffix(".txt").write_text(said)
    if not report.exists():
        print(f"{checkout.path.name}, {tool}:", *said.splitlines()[-1:], file=sys.stderr)
    used = re.search(r"^Loading on Airflow [^:]*:\s+(\S+)", said, re.MULTILINE)
    return used and used[1]


def _rewrite_with_airflint(folder: Path, python: str, scratch: Path) -> None:
    """It imports the operators' classes, so it runs under the project's Airflow. The project is not on its path."""
    tools, home = scratch / "airflint-packages", scratch / "home"
    home.mkdir()
    install = [find_uv_bin(), "pip", "install", "--quiet", "--python", python, "--target", tools]
    subprocess.run([*install, "airflint", "autoflake"], check=True)
    environment = {"PYTHONPATH": str(tools), "HOME": str(home), "AIRFLOW_HOME": str(home)}
    subprocess.run([python, "-B", "-c", _AIRFLINT, folder], cwd=home, env=environment, check=True, capture_output=True)


def _row(name: str, tool: str, result: Result | None, ratio: float | None = None) -> str:
    if result is None:
        return f"| {name} | {tool} | none " + "| " * 8 + "|"
    seconds = (f"{each:.2f} s" for each in (result.before, result.after, result.floor, result.limit))
    removed = f"{result.removed:.0%}" + {"same": " (no change)", "slower": " (slower)"}.get(result.verdict, "")
    cells = (name, tool, f"{result.timed} of {result.files}", *seconds, removed, f"{ratio or result.ratio:.2f}")
    return f"| {' | '.join(cells)} | {result.lookups[0]} to {result.lookups[1]} | {result.broken} |"


def _total(results: Sequence[Result]) -> Result:
    sums = (sum(vars(each)[name] for each in results) for name in list(vars(results[0]))[:7])
    old, new = map(sum, zip(*(each.lookups for each in results), strict=True))
    return Result(*sums, (old, new), "")


def _meets_targets(results: Mapping[str, Sequence[Result]], count: int) -> bool:
    targets = {}
    if "default" in results:
        found = results["default"]
        close = sum(each.removed >= _SHARE or each.ratio <= _RATIO for each in found)
        text = f"{close} of {count} lose {_SHARE:.0%} of their time above the floor, or end within {_RATIO} limits"
        targets[text] = close == count
        targets["none is slower"] = all(each.verdict != "slower" for each in found)
    if results.get("unsafe"):
        median = statistics.median(each.ratio for each in results["unsafe"])
        targets[f"with --unsafe, the median is {median:.2f} (target: {_RATIO_IF_UNSAFE})"] = median <= _RATIO_IF_UNSAFE
    for text, met in targets.items():
        print(f"{'ok' if met else 'MISSED':6} {text}")
    return all(targets.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--corpus", type=Path, required=True, help="a folder of checkouts")
    add_options(parser)
    parser.add_argument("--tools", nargs="+", choices=_TOOLS, default=_TOOLS)
    parser.add_argument("--reports", type=Path, help="a folder for each run's report and output")
    options = parser.parse_args()
    rows = [line.split("\t") for line in options.folders.read_text().splitlines()] if options.folders else []
    words = {row[0]: shlex.split(" ".join(row[2:])) for row in rows}
    found = checkouts(options.corpus, options)
    projects = [Checkout(path, folder, words.get(path.name, ())) for path, folder in found.items()]
    return int(not show_savings(projects, options.tools, options.reports))


if __name__ == "__main__":
    sys.exit(main())
