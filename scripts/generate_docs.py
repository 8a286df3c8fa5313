"""Writes each codemod's docs page, and the example that `dagfix explain` shows, from its docstring and example case.

With --check, it names the files that are out of date and writes nothing.
"""

import argparse
import sys
from pathlib import Path

from dagfix.report.diff import file_patch
from dagfix.report.explain import EXAMPLES, page
from dagfix_codemods import EVERY_CODEMOD

ROOT = Path(__file__).resolve().parent.parent
PAGES = ROOT / "docs" / "codemods"
NOTICE = "<!-- Written by scripts/generate_docs.py from the codemod's docstring and its example case. -->\n\n"


def example_diff(codemod: str) -> str:
    case = ROOT / "tests" / "before_after" / codemod / "example"
    patches = []
    for after in sorted((case / "after").rglob("*")):
        if after.is_file() and "__pycache__" not in after.parts:
            name = after.relative_to(case / "after")
            before = case / "before" / name
            old = before.read_bytes() if before.exists() else None
            patches.append(file_patch(name.as_posix(), old, after.read_bytes()))
    return b"".join(patches).decode()


def generated() -> dict[Path, str]:
    files = {}
    for codemod in EVERY_CODEMOD:
        example = example_diff(codemod.name)
        if "Changes nothing." not in codemod.doc:
            files[EXAMPLES / f"{codemod.name}.diff"] = example
        files[PAGES / f"{codemod.name}.md"] = NOTICE + page(codemod, example)
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    files = generated()
    existing = {path: path.read_bytes().decode() for path in (*PAGES.glob("*.md"), *EXAMPLES.glob("*.diff"))}
    stale = sorted(path for path in {*files, *existing} if files.get(path) != existing.get(path))
    if check and stale:
        sys.exit(f"Run scripts/generate_docs.py to update: {', '.join(path.name for path in stale)}")
    for path in stale:
        if path in files:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(files[path].encode())
        else:
            path.unlink()
    if missing := [path.stem for path, text in files.items() if not text]:
        sys.exit(f"No tests/before_after/CODEMOD/example with an after/ folder for: {', '.join(missing)}")


if __name__ == "__main__":
    main()
