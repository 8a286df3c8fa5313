"""Reads which classes a module offers: its own, and those it imports or forwards to."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from dagfix.catalog.corrections import corrected
from dagfix.catalog.facts import MACHINERY, UNKNOWN, ClassFacts
from dagfix.catalog.reader import read_class
from dagfix.catalog.reader.syntax import text_of

# What a dotted name stands for: a class, or other names in order of preference.
Entry = ClassFacts | tuple[str, ...]

_MACHINERY = re.compile(r"airflow\.(models|sensors|hooks|sdk)\b.*\.Base(Operator|SensorOperator|Hook)")


class Module:
    def __init__(self, name: str, source: bytes, *, is_package: bool) -> None:
        self.name = name
        self._package = name if is_package else name.rpartition(".")[0]
        self._classes: dict[str, ast.ClassDef] = {}
        self._facts: dict[str, ClassFacts] = {}
        # A name has several origins when the import depends on the Airflow version. One that is in a submodule
        # which exists only as a deprecation shim is dotted.
        self._origins: defaultdict[str, list[str]] = defaultdict(list)
        self.star_imports: list[str] = []
        self.served: dict[str, bool] = {}
        """The names that a table serves through `__getattr__`, and whether each is deprecated."""
        self.tree = ast.parse(source)
        for statement in flattened(self.tree.body):
            self._read(statement)

    def names(self) -> set[str]:
        return {*self._classes, *self._origins}

    def origins(self, name: str) -> list[str]:
        return self._origins.get(name, [])

    def private_imports(self) -> set[str]:
        """What it imports only for its own classes to use."""
        used = {node.id for each in self._classes.values() for node in ast.walk(each) if isinstance(node, ast.Name)}
        return used - self._classes.keys()

    def entry(self, name: str) -> Entry | None:
        if name in self._classes:
            if name not in self._facts:
                self._facts[name] = self._read_class(self._classes[name])
            return self._facts[name]
        if name in self._origins:
            return tuple(dict.fromkeys(self._origins[name]))
        submodule, _, member = name.rpartition(".")
        if submodule and f"{submodule}.*" in self._origins:
            return tuple(f"{target}.{member}" for target in self._origins[f"{submodule}.*"])
        return None

    def _read_class(self, node: ast.ClassDef) -> ClassFacts:
        facts = read_class(node, lambda written: self.qualify(written, node))
        if _MACHINERY.fullmatch(f"{self.name}.{node.name}"):
            return replace(facts, traits=frozenset({MACHINERY}))
        return corrected(facts) if self.name.startswith("airflow.") else facts

    def qualify(self, node: ast.expr, inside: ast.ClassDef) -> str | None:
        if isinstance(node, ast.Attribute):
            owner = self.qualify(node.value, inside)
            return f"{owner}.{node.attr}" if owner else None
        if not isinstance(node, ast.Name):
            return None
        origins = self._origins.get(node.id, [])
        # `class A(A)` extends the imported one.
        if origins and (node.id == inside.name or (len(set(origins)) == 1 and node.id not in self._classes)):
            return origins[0]
        return f"{self.name}.{node.id}" if origins or node.id in self._classes else None

    def _read(self, statement: ast.stmt) -> None:
        match statement:
            case ast.ClassDef(name=name):
                self._classes[name] = statement
            case ast.Import(names=aliases):
                for alias in aliases:
                    top = alias.name.partition(".")[0]
                    self._origins[alias.asname or top].append(alias.name if alias.asname else top)
            case ast.ImportFrom(module=module, names=aliases, level=level):
                source = self._absolute("." * level + (module or ""))
                for alias in aliases:
                    if alias.name == "*":
                        self.star_imports.append(source)
                    else:
                        self._origins[alias.asname or alias.name].append(f"{source}.{alias.name}")
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=value)
            ):
                if isinstance(value, ast.Dict):
                    self._read_table(name, value)
                elif isinstance(value, ast.Name) and (value.id in self._classes or value.id in self._origins):
                    self._origins[name].append(f"{self.name}.{value.id}")
            case ast.Expr(value=ast.Call(func=ast.Name(id="add_deprecated_classes"), args=[ast.Dict() as table, *_])):
                self._read_table("deprecated_classes", table)

    def _read_table(self, table: str, value: ast.Dict) -> None:
        """Airflow serves moved and lazy names from tables like these, through a module's `__getattr__`."""
        for name, target in _string_keyed(value):
            match table.strip("_").lower(), target:
                case "deprecated_classes" | "override_deprecated_names", ast.Dict() as members:
                    for member, moved_to in _string_keyed(members):
                        self._moved(f"{name}.{member}".removeprefix("__name__."), text_of(moved_to))
                case "deprecated_classes" | "deprecated_imports" | "compat_imports", _:
                    self._moved(name, text_of(target))
                case "operators" | "sensors" | "hooks", ast.List(elts=exported):
                    for export in map(text_of, exported):
                        self._moved(export, f".{name}.{export}")
                case "names_moved", ast.Tuple(elts=[module, attribute]):
                    self._moved(name, f"{text_of(module)}.{text_of(attribute)}")
                case "lazy_imports", ast.Tuple(elts=[module, attribute, *flags]):
                    warns = any(isinstance(flag, ast.Constant) and flag.value for flag in flags)
                    self._forward(name, f"{text_of(module)}.{text_of(attribute)}".rstrip("."), warns)
                case "import_map", ast.Tuple(elts=modules):
                    for module in modules:
                        self._forward(name, f"{text_of(module)}.{name}")
                case "lazy_imports" | "import_map", _:
                    self._forward(name, f"{text_of(target)}.{name}")

    def _moved(self, name: str, target: str) -> None:
        """Some tables give the new name, and some only its module."""
        member = name.rpartition(".")[2]
        if member != "*" and target.islower() and not target.endswith(f".{member}"):
            self._forward(name, f"{target}.{member}", is_deprecated=True)
        self._forward(name, target.rstrip("."), is_deprecated=True)

    def _forward(self, name: str, target: str, is_deprecated: bool = False) -> None:
        if UNKNOWN not in target:
            self._origins[name].append(self._absolute(target))
            self.served[name] = is_deprecated

    def _absolute(self, dotted: str) -> str:
        relative = dotted.lstrip(".")
        level = len(dotted) - len(relative)
        if not level:
            return dotted
        return ".".join(filter(None, [self._package.rsplit(".", level - 1)[0], relative]))


def _string_keyed(table: ast.Dict) -> Iterator[tuple[str, ast.expr]]:
    for key, value in zip(table.keys, table.values, strict=True):
        if isinstance(key, ast.Name) and key.id == "__name__":
            yield key.id, value
        elif key and text_of(key) != UNKNOWN:
            yield text_of(key), value


def flattened(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements of a block, with those of each `if`, `try` and `with` in its place."""
    for statement in block:
        match statement:
            case ast.If(body=body, orelse=orelse):
                yield from flattened([*body, *orelse])
            case ast.Try(body=body, handlers=handlers, orelse=orelse):
                yield from flattened([*body, *orelse, *(each for handler in handlers for each in handler.body)])
            case ast.With(body=body):
                yield from flattened(body)
            case _:
                yield statement
