"""Which of the project's modules an import statement runs."""

import ast
from collections.abc import Iterator

from dagfix.analysis.locator import Local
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
