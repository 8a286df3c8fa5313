"""The checkouts that the ecosystem check and the speed benchmark run on."""

import argparse
from pathlib import Path


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--folders", type=Path, help="lines of a checkout's name, a tab and its DAG folder")
    parser.add_argument("--only", nargs="+", help="the names of the checkouts to try")


def checkouts(corpus: Path, options: argparse.Namespace) -> dict[Path, str]:
    """Each with its DAG folder. Without one, dagfix looks for it."""
    lines = options.folders.read_text().splitlines() if options.folders else []
    folders = dict(line.split("\t")[:2] for line in lines)
    found = [path for path in sorted(corpus.iterdir()) if path.is_dir() and path.name in (options.only or [path.name])]
    if not found:
        raise SystemExit(f"no checkout in {corpus}")
    return {path: folders.get(path.name, ".") for path in found}
