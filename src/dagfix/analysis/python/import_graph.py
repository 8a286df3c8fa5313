"""Which of the project's modules an import statement runs."""

import ast
from collections.abc import Mapping
from pathlib import Path

from dagfix.analysis.python.locator import Local, module_name
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.names import Names
from dagfix.analysis.python.tree import module_of, parent

ImportStatement = ast.Import | ast.ImportFrom


class ImportGraph:
    def __init__(self, modules: Mapping[Path, Module], names: Names) -> None:
        self._modules = modules
        self._run: dict[Module, dict[ast.alias, list[Module]]] = {}
        self.names = names

    def run_by(self, statement: ImportStatement) -> list[Module]:
        """Directly: the modules that it names, and the packages above them."""
        run = self.of(module_of(statement))
        return list(dict.fromkeys(module for alias in statement.names for module in run.get(alias, ())))

    def run_by_name(self, alias: ast.alias) -> list[Module]:
        return self.of(module_of(alias)).get(alias, [])

    def of(self, module: Module) -> dict[ast.alias, list[Module]]:
        """The same for each alias of the file that runs any."""
        if module not in self._run:
            self._run[module] = {
                alias: [found for path in paths if (found := self._modules.get(path))]
                for alias, paths in module.fact(self.names.locator.files_run).items()
            }
        return self._run[module]

    def locals_of(self, alias: ast.alias) -> list[Local]:
        return self.names.locator.run_by(alias, self.names.located(alias))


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
