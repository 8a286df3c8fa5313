"""A codemod's page, for `dagfix explain` and for the docs: its docstring and its example case."""

import inspect
from pathlib import Path

from dagfix.rewrite.engine.codemod import Codemod

EXAMPLES = Path(__file__).with_name("examples")
"""Each codemod's `example` test case as a diff, put here by scripts/generate_docs.py so that the wheel has it."""


def summary_line(codemod: Codemod) -> str:
    return codemod.doc.strip().partition("\n")[0]


def shipped_example(codemod: Codemod) -> str:
    path = EXAMPLES / f"{codemod.name}.diff"
    return path.read_text(encoding="utf-8") if path.exists() else ""


def page(codemod: Codemod, example: str) -> str:
    """Markdown. The example follows the first section, which says what the codemod does."""
    introduction, *sections = inspect.cleandoc(codemod.doc).split("\n## ")
    if example:
        sections.insert(1, f"Example\n\n```diff\n{example}```\n")
    body = "\n\n## ".join(part.strip("\n") for part in (introduction, *sections))
    return f"# {codemod.name}\n\n{body}\n"
