"""Runs dagfix on a scratch copy of each checkout in a folder, and reports any damage and every outcome.

None of the checkouts' code is run.
"""

import argparse
import ast
import shutil
import subprocess
import sys
import tempfile
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from checkouts import add_options, checkouts
from dagfix.analysis.libraries.heavy import heavy_library
from dagfix.analysis.project import Project
from dagfix.analysis.python.import_graph import imported_name
from dagfix.errors import DagfixError
from dagfix.project.load_workspace import load_workspace
from dagfix.rewrite.engine import passes
from dagfix.rewrite.engine.outcome import Rewrite, accept_all, accept_safe
from dagfix_codemods import CODEMODS
from dagfix_codemods.variables import parse_time_reads
from damage import damage

MEASURES = ("DAG files with heavy imports", "Variable read sites", "Variable reads in a pass")


@dataclass
class Result:
    name: str
    faults: list[str] = field(default_factory=list)
    outcomes: Counter[tuple[str, str]] = field(default_factory=Counter)
    reasons: Counter[tuple[str, str]] = field(default_factory=Counter)
    before: tuple[int, ...] = (0, 0, 0)
    after: tuple[int, ...] = (0, 0, 0)


def measures(project: Project) -> tuple[int, ...]:
    phases, heavy = project.phases, 0
    for module in project.loaded_modules:
        for alias in module.nodes(ast.alias):
            if heavy_library(imported_name(alias)) and not project.names.located(alias):
                heavy |= phases.parsing(alias)
    variables = [read for read in parse_time_reads(project) if read.kind == "Variable"]
    reads = [(phases.parsing(read.call) & phases.dag_files).bit_count() for read in variables]
    return (heavy & phases.dag_files).bit_count(), len(reads), sum(reads)


def try_checkout(checkout: Path, dag_folder: str, options: argparse.Namespace) -> Result:
    result = Result(checkout.name)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve() / checkout.name
        shutil.copytree(checkout, root, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        (root / ".git").mkdir()
        try:
            judge(root / dag_folder, options, result)
        except DagfixError as error:
            print(f"{checkout.name}: not run: {error}", file=sys.stderr)
        except Exception:
            result.faults.append("crash: " + traceback.format_exc())
        if options.diffs:
            command = ["git", "diff", "--no-index", "--no-color", "--diff-filter=AM", str(checkout), str(root)]
            patch = subprocess.run(command, capture_output=True, check=False).stdout
            (options.diffs / f"{checkout.name}.diff").write_bytes(patch)
    return result


def judge(dag_folder: Path, options: argparse.Namespace, result: Result) -> None:
    def rewrite() -> tuple[Project, Rewrite]:
        project = Project(load_workspace([dag_folder], target_version=options.target_version))
        return project, passes.run(project, CODEMODS, accept_all if options.unsafe else accept_safe)

    project, first = rewrite()
    result.before = measures(project)
    for finding in first.findings:
        result.outcomes[finding.codemod, finding.outcome] += 1
        if finding.outcome == "left":
            result.reasons[finding.codemod, finding.reason or ""] += 1
    result.faults += [
        f"invalid output: {found.path}" for found in first.findings if "valid code" in (found.reason or "")
    ]
    relative = project.layout.relative
    before = {relative(path): project.sources[path].text for path in first.changed if path in project.sources}
    result.faults += damage(before, {relative(path): source.text for path, source in first.changed.items()})
    for path, source in first.changed.items():
        path.write_bytes(source.encode())
    project, second = rewrite()
    result.after = measures(project)
    result.faults += [f"a second run changes {relative(path)}" for path in second.changed]


def report(results: list[Result]) -> None:
    print(f"{'':32}" + "".join(f"{title[:28]:>30}" for title in MEASURES))
    columns = [
        [sum(getattr(result, side)[index] for result in results) for index in range(3)] for side in ("before", "after")
    ]
    for result in [*results, Result("all", before=tuple(columns[0]), after=tuple(columns[1]))]:
        cells = (f"{old} -> {new}" for old, new in zip(result.before, result.after, strict=True))
        print(f"{result.name[:32]:32}" + "".join(f"{cell:>30}" for cell in cells))
    outcomes: Counter[tuple[str, str]] = sum((result.outcomes for result in results), Counter())
    reasons: Counter[tuple[str, str]] = sum((result.reasons for result in results), Counter())
    for codemod in CODEMODS:
        counts = (f"{outcomes[codemod.name, outcome]} {outcome}" for outcome in ("fixed", "decision", "left"))
        print(f"\n{codemod.name}: {', '.join(counts)}")
        for (name, reason), count in reasons.most_common():
            if name == codemod.name:
                print(f"  {count:5}  {reason}")
    faults = [f"{result.name}: {fault}" for result in results for fault in result.faults]
    print(f"\n{len(faults)} faults", *faults, sep="\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder of checkouts")
    add_options(parser)
    parser.add_argument("--target-version", type=lambda text: tuple(map(int, text.split("."))))
    parser.add_argument("--unsafe", action="store_true")
    parser.add_argument("--diffs", type=Path, help="a folder in which to keep each checkout's diff")
    options = parser.parse_args()
    found = checkouts(options.corpus, options)
    if options.diffs:
        options.diffs.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor() as pool:
        running = [pool.submit(try_checkout, path, folder, options) for path, folder in found.items()]
        results = [future.result() for future in running]
    report(results)
    return int(any(result.faults for result in results))


if __name__ == "__main__":
    sys.exit(main())
