"""Runs dagfix on a scratch copy of each checkout in a folder, and reports any damage and every outcome.

Damage includes a new finding of a formatter or linter that the checkout configures. None of the checkouts' code is run.
"""

import argparse
import ast
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from checkouts import add_options, checkouts
from dagfix.analysis.libraries.heavy import heavy_library
from dagfix.analysis.project import Project
from dagfix.analysis.python.import_graph import imported_name
from dagfix.project.load_workspace import load_workspace
from dagfix.project.release import release
from dagfix_codemods.variables import parse_time_reads
from trials import Command, Trial, changed_findings, diff, judge, rewrite, scratch_copy

MEASURES = ("DAG files with heavy imports", "Variable read sites", "Variable reads in a pass")


@dataclass
class Result:
    name: str
    command: str
    trial: Trial
    measures: list[tuple[int, ...]] = field(default_factory=list)
    """Before and after."""
    differences: str = ""
    """From the other build."""


def measures(dag_folder: Path, target: str | None) -> tuple[int, ...]:
    project = Project(load_workspace([dag_folder], target_version=release(target) if target else None))
    phases, heavy = project.phases, 0
    for module in project.loaded_modules:
        for alias in module.nodes(ast.alias):
            if heavy_library(imported_name(alias)) and not project.names.located(alias):
                heavy |= phases.parsing(alias)
    variables = [read for read in parse_time_reads(project) if read.kind == "Variable"]
    reads = [(phases.parsing(read.call) & phases.dag_files).bit_count() for read in variables]
    return (heavy & phases.dag_files).bit_count(), len(reads), sum(reads)


def command_for(name: str, options: argparse.Namespace) -> Command:
    arguments = [name, *["--unsafe"] * options.unsafe]
    if name == "upgrade":
        arguments += ["--to", options.to, *(["--from", options.target_version] if options.target_version else [])]
    elif options.target_version:
        arguments += ["--target-version", options.target_version]
    return Command(Path(sys.executable).parent / "dagfix", arguments, options.without_tools)


def try_checkout(checkout: Path, dag_folder: str, name: str, options: argparse.Namespace) -> Result:
    command = command_for(name, options)
    with tempfile.TemporaryDirectory() as scratch:
        root = scratch_copy(checkout, Path(scratch))
        result = Result(checkout.name, name, trial := rewrite(command, root, dag_folder))
        if name == "apply" and not trial.not_run and not trial.faults:
            result.measures = [measures(side / dag_folder, options.target_version) for side in (checkout, root)]
        judge(trial, command, checkout, root, dag_folder)
        if options.against:
            other_root = scratch_copy(checkout, Path(scratch, "other"))
            other = rewrite(replace(command, program=options.against.absolute()), other_root, dag_folder)
            result.differences = differences(other, trial, checkout)
    if options.diffs:
        (options.diffs / f"{checkout.name}.{name}.diff").write_text(diff({}, trial.changed, checkout), "utf-8")
    return result


def differences(other: Trial, own: Trial, checkout: Path) -> str:
    if other.not_run or other.faults:
        return "" if own.not_run else f"the other build did not run: {other.not_run or other.faults[0]}\n"
    return "".join(line + "\n" for line in changed_findings(other, own)) + diff(other.changed, own.changed, checkout)


def print_measures(results: list[Result]) -> None:
    rows = {result.name: result.measures for result in results if result.measures}
    if rows:
        rows["all"] = [tuple(map(sum, zip(*side, strict=True))) for side in zip(*rows.values(), strict=True)]
        print(f"{'':32}" + "".join(f"{title:>30}" for title in MEASURES))
    for name, (before, after) in rows.items():
        print(f"{name[:32]:32}" + "".join(f"{f'{old} -> {new}':>30}" for old, new in zip(before, after, strict=True)))


def print_outcomes(results: list[Result]) -> None:
    findings = [finding for result in results for finding in result.trial.findings]
    for codemod in dict.fromkeys(finding["codemod"] for finding in findings):
        own = [finding for finding in findings if finding["codemod"] == codemod]
        outcomes = Counter(finding["outcome"] for finding in own)
        print(f"\n{codemod}: " + ", ".join(f"{outcomes[name]} {name}" for name in ("fixed", "decision", "left")))
        for reason, count in Counter(one["reason"] for one in own if one["outcome"] == "left").most_common():
            print(f"  {count:5}  {reason}")


def report(results: list[Result], is_compared: bool) -> None:
    print_measures(results)
    print_outcomes(results)
    for result in results:
        if result.trial.not_run:
            print(f"{result.name}, {result.command}: not run: {result.trial.not_run}", file=sys.stderr)
        if result.differences:
            print(
                f"\n=== {result.name}, {result.command}: from the other build to this one\n{result.differences}", end=""
            )
    if is_compared:
        print(
            f"\n{sum(bool(result.differences) for result in results)} of {len(results)} runs differ between the builds"
        )
    checked = Counter(tool for result in results for tool in result.trial.tools)
    print(
        "\nRuns checked with the checkout's own settings:",
        ", ".join(f"{tool} {count}" for tool, count in sorted(checked.items())) or "none",
    )
    faults = [f"{result.name}, {result.command}: {fault}" for result in results for fault in result.trial.faults]
    print(f"{len(faults)} faults", *faults, sep="\n")


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder of checkouts")
    add_options(parser)
    parser.add_argument("--commands", nargs="+", choices=("apply", "upgrade"), default=["apply", "upgrade"])
    parser.add_argument("--target-version", help="the Airflow that every checkout is taken to run on")
    parser.add_argument("--to", default="3.1", help="the Airflow to upgrade to")
    parser.add_argument("--unsafe", action="store_true")
    parser.add_argument("--without-tools", action="store_true", help="hide ruff, black and isort from dagfix")
    parser.add_argument("--against", type=Path, metavar="DAGFIX", help="another build's program, to show what differs")
    parser.add_argument("--diffs", type=Path, help="a folder in which to keep each run's diff")
    parser.add_argument("--jobs", type=int, help="how many checkouts at once")
    options = parser.parse_args(arguments)
    found = checkouts(options.corpus, options)
    if options.diffs:
        options.diffs.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(options.jobs) as pool:
        running = {
            (path.name, name): pool.submit(try_checkout, path.resolve(), folder, name, options)
            for path, folder in found.items()
            for name in options.commands
        }
        results = []
        for count, (names, future) in enumerate(running.items(), 1):
            error = future.exception()
            results.append(
                Result(*names, Trial(faults=[f"this check failed: {error!r}"])) if error else future.result()
            )
            print(
                f"{count} of {len(running)}: {', '.join(names)}", *results[-1].trial.faults, sep="\n  ", file=sys.stderr
            )
    report(results, options.against is not None)
    return int(any(result.trial.faults for result in results))


if __name__ == "__main__":
    sys.exit(main())
