"""Moves heavy imports into the functions that use them.

## What it does

In each DAG file, and in each of the project's modules that a DAG file loads, a top-level import of a heavy library
moves into the functions and methods that use it. So does the import of one of your own modules that stays heavy.
Annotations are quoted, and keep their import under `if TYPE_CHECKING:`. An unused heavy import is removed.

A library's function that is a task's `python_callable` gets a wrapper, which imports it in the task and passes on the
same arguments. A function that runs for every row gets a cached getter in place of an import statement.

With an Airflow at hand, `apply` profiles the project first, and any import that measures slow is heavy. `check` and
`--dry-run` run no code, and go by a list (pandas, numpy, boto3, google.cloud and about 130 more, and `requests` on
Airflow 3) that `heavy-modules` in the settings extends; `apply` prints the line that makes them agree. What Airflow
loads by itself, such as SQLAlchemy, never moves.

## Why

Airflow parses each DAG file in a new process, so the file pays for every import on its path every time. One route
left to a library cancels the gain, so the summary names each route that remains.

## What it leaves

- A library that the parse needs anyway: at the top level, in a default value, a decorator, a base class or a lambda,
  or in a function that every DAG file calls while it is parsed.
- A move that saves nothing, because another import loads the library anyway. That import is named.
- A library that a compiled function uses, as under `numba.njit`, since such a function can hold no import.
- A DAG file's `airflow.*` imports, which the DAG processor imports once for all files.
- A name that another file imports from this one, that `__all__` lists, or that a test patches.
- An import under `try` or `if`, a star import, and an unused one that is marked `# noqa`.
- The imports of a module that is itself imported under `except ImportError`.

## Safety

A library that is not installed now fails the task, not the file, and the import's seconds are spent in the task.
Removing an unused import that may register something, and delaying one of your modules that changes something when
it is imported, each need a decision.
"""

from collections.abc import Iterator

from dagfix.analysis.project import Project
from dagfix.rewrite.engine.change import Advice, Change, Skip
from dagfix_codemods.imports.routes import Routes


def find(project: Project) -> Iterator[Change | Skip | Advice]:
    routes = Routes(project)
    yield from routes.outcomes()
    yield from routes.advice()
