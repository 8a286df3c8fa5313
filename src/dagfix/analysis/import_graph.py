"""Which of the project's modules an import statement runs."""

import ast
from collections.abc import Iterator

from dagfix.analysis.locator import Local, module_name
from dagfix.analysis.module import Module
from dagfix.analysis.names import Names
from dagfix.analysis.tree import module_of, parent

ImportStatement = ast.Import | ast.ImportFrom


class ImportGraph:
    def __init__(self, names: Names) -> None:
        self.names = names

    def run_by(self, statement: ImportStatement) -> list[Module]:
        """Directly: the modules that it names, and the packages above them."""
        return list(dict.fromkeys(module for alias in statement.names for module in self.run_by_name(alias)))

    def run_by_name(self, alias: ast.alias) -> list[Module]:
        found = map(self.names.module, self.locals_of(alias))
        return [module for module in found if module and module is not module_of(alias)]

    def locals_of(self, alias: ast.alias) -> Iterator[Local]:
        locator = self.names.locator
        for local in self.names.located(alias):
            yield from locator.packages_above(local)
            yield local
            if isinstance(parent(alias), ast.ImportFrom) and (child := locator.child(local, alias.name)):
                yield child


def imported_name(alias: ast.alias) -> str:
    """`a.b.c` for `import a.b.c` and for `from a.b import c`."""
    statement = parent(alias)
    return f"{module_name(statement)}.{alias.name}" if isinstance(statement, ast.ImportFrom) else alias.name


def imported_module(alias: ast.alias) -> str:
    """The module after `import` or `from`."""
    statement = parent(alias)
    return module_name(statement) if isinstance(statement, ast.ImportFrom) else alias.name


def pre_imported(module: Module) -> frozenset[str]:
    """What the DAG processor imports for a file: the `airflow.*` modules that stand directly in its body."""
    statements = [statement for statement in module.tree.body if isinstance(statement, ImportStatement)]
    named = (imported_module(alias) for statement in statements for alias in statement.names)
    return frozenset(dotted for dotted in named if dotted.startswith("airflow."))
