"""What may look at the annotations of a function or a class while the program runs."""

import ast
from collections.abc import Iterator
from functools import cache, cached_property

from dagfix.analysis.airflow.api import decorator_name
from dagfix.analysis.flow.calls import call_given, defined_function
from dagfix.analysis.flow.callsites import CallSites
from dagfix.analysis.flow.kinds import Kinds
from dagfix.analysis.libraries.known_calls import Does, ignores_annotations, known_call
from dagfix.analysis.project import Project
from dagfix.analysis.python.annotations import annotated_function
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import (
    annotation_around,
    call_of,
    class_around,
    last_name,
    module_of,
    scope_of,
    symbol_of,
)

_ATTRIBUTES = ("__annotations__", "__dataclass_fields__")


class AnnotationReaders:
    """Use `project.fact(AnnotationReaders)`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._names = project.names
        self.reader_of = cache(lambda owner: next(self._readers(owner, set()), None))

    def _readers(self, owner: ast.AST, seen: set[ast.AST]) -> Iterator[ast.AST]:
        if owner in seen:
            return
        seen.add(owner)
        yield from (reader for reader, subject in self._own_readers if subject is owner or self._may_be(subject, owner))
        if isinstance(owner, Function | ast.ClassDef):
            yield from filter(self._may_look, owner.decorator_list)
        if isinstance(owner, Function):
            yield from filter(self._may_take_apart, self._project.calls.fate(owner).escapes_at)
            if holder := class_around(owner):
                yield from self._through_class(holder, seen, is_field=False)
        elif isinstance(owner, ast.ClassDef):
            yield from self._through_class(owner, seen, is_field=True)

    def _through_class(self, owner: ast.ClassDef, seen: set[ast.AST], is_field: bool) -> Iterator[ast.AST]:
        classes = self._project.classes
        family = self._project.fact(CallSites).family(owner)
        for base in (base for known in family for base in known.bases if not classes.definition(base)):
            named = base.value if isinstance(base, ast.Subscript) else base
            dotted = self._names.qualified(named) or ""
            is_blind = dotted.startswith("airflow.") or classes.profile(named) or ignores_annotations(dotted)
            # A model reads the annotations of its fields, and of those methods only that it decorates.
            if not is_blind and (is_field or known_call(dotted).does & Does.UNKNOWN):
                yield base
        symbols = filter(None, map(symbol_of, family))
        for use in (use for symbol in symbols for use in self._names.references(symbol)):
            if is_field and (annotation := annotation_around(use)):
                yield from self._readers(annotated_function(annotation) or scope_of(annotation).node, seen)
            elif call_given(use) and not annotation_around(use):
                yield from filter(self._may_take_apart, self._project.calls.callables.fate(use).escapes_at)

    def _may_look(self, decorator: ast.expr) -> bool:
        """One of the project's own is followed by the call graph."""
        callee = decorator.func if isinstance(decorator, ast.Call) else decorator
        return not (
            ignores_annotations(self._names.qualified(callee) or "")
            or decorator_name(self._names, decorator)
            or last_name(callee) in ("setter", "deleter")
            or defined_function(self._names, callee)
        )

    def _may_take_apart(self, place: ast.AST) -> bool:
        if self._project.layout.is_test(module_of(place).path):
            return False
        if not (call := call_given(place)):
            # Stored on an object or returned: only the project's own code can get at it, and is searched apart.
            return any(subject is None for _, subject in self._own_readers)
        return not ignores_annotations(self._project.fact(Kinds).callee(call))

    @staticmethod
    def _may_be(subject: ast.AST | None, owner: ast.AST) -> bool:
        """The class of an object that could be any."""
        return subject is None and isinstance(owner, ast.ClassDef)

    @cached_property
    def _own_readers(self) -> list[tuple[ast.AST, ast.AST | None]]:
        """The project's own looks at annotations, each with the `def` or `class` that it surely looks at."""
        found: list[tuple[ast.AST, ast.AST | None]] = []
        for module in self._project.modules.values():
            for node in module.fact(_candidates) if not self._project.layout.is_test(module.path) else ():
                call = call_of(node)
                if last_name(node) in _ATTRIBUTES:
                    found.append(
                        (node, self._definition(node.value) if isinstance(node, ast.Attribute) else module.tree)
                    )
                elif call and call.args and self._sees_types(node):
                    found.append((call, self._definition(call.args[0])))
        return found

    def _sees_types(self, reader: ast.expr) -> bool:
        """`fields` and `signature` are mostly asked for names."""
        if not known_call(self._names.qualified(reader) or "").does & Does.READS_ANNOTATIONS:
            return False
        if last_name(reader) not in ("fields", "signature"):
            return True
        attributes = {node.attr for node in module_of(reader).nodes(ast.Attribute)}
        return not attributes.isdisjoint(("type", "annotation", "return_annotation"))

    def _definition(self, node: ast.expr) -> ast.AST | None:
        return self._project.classes.definition(node) or defined_function(self._names, node)


def _candidates(module: Module) -> list[ast.expr]:
    words = (*_ATTRIBUTES, "fields", "signature", "get_type_hints", "get_annotations", "getfullargspec")
    if not any(word in module.text for word in words):
        return []
    return [node for node in (*module.nodes(ast.Name), *module.nodes(ast.Attribute)) if last_name(node) in words]
