"""What kind of object an expression is, so that a call of its method has a name in the table of known calls."""

import ast

from dagfix.analysis.airflow.lookups import read_of
from dagfix.analysis.flow.callsites import self_class
from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.libraries.known_calls import Kind, known_call
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import ancestors, last_name

_PLAIN_TYPES = ("str", "int", "float", "bool", "bytes", "datetime.datetime", "datetime.date", "datetime.timedelta")
_NAMED = {"__file__": Kind.PLAIN, "__name__": Kind.PLAIN, "os.environ": Kind.PLAIN, "loguru.logger": Kind.LOGGER}
_PARTS = {Kind.PLAIN: Kind.PLAIN, Kind.FRAME: Kind.FRAME, Kind.REPLY: Kind.PLAIN, Kind.CONNECTION: Kind.PLAIN}
_ITEMS = {Kind.PLAIN: Kind.PLAIN, Kind.FILE: Kind.PLAIN, Kind.FRAME: Kind.FRAME, Kind.PATH: Kind.PATH}


class Kinds:
    """Use `project.fact(Kinds)`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._names = project.names
        self._kinds: dict[ast.AST, Kind] = {}

    def callee(self, call: ast.Call) -> str:
        """`json.loads`, or `<path>.read_text` for a method."""
        return self.name_of(call.func)

    def name_of(self, callee: ast.expr) -> str:
        if not isinstance(callee, ast.Attribute):
            return self._names.qualified(callee) or ""
        dotted = self._names.qualified(callee)
        if dotted and not dotted.startswith("loguru.logger."):
            return dotted
        return f"{self.of(callee.value).value}.{callee.attr}"

    def of(self, node: ast.AST) -> Kind:
        if isinstance(node, ast.Constant | ast.JoinedStr | ast.Compare):
            return Kind.PLAIN
        if node not in self._kinds:
            # What is made from itself, as in `text = text.strip()`, is of the kind of its other sources.
            self._kinds[node] = Kind.PLAIN
            values = self._project.fact(Mappings).values(node)
            given = [value for value in values if not (isinstance(value, ast.Constant) and value.value is None)]
            kinds = {self._of_source(value) if value is node else self.of(value) for value in given} or {Kind.PLAIN}
            if kinds == {Kind.PLAIN, Kind.CONTAINER}:
                kinds = {Kind.CONTAINER}
            self._kinds[node] = kinds.pop() if len(kinds) == 1 else Kind.OTHER
        return self._kinds[node]

    def _of_source(self, node: ast.AST) -> Kind:
        match node:
            case ast.Call():
                return self._result(node)
            case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Set(elts=parts) | ast.Dict(values=parts):
                return self._holding(parts)
            case ast.DictComp(value=part) | ast.Starred(value=part):
                return self._holding([part])
            case ast.ListComp(elt=part) | ast.SetComp(elt=part) | ast.GeneratorExp(elt=part):
                return self._holding([part])
            case ast.BinOp(left=left, op=operation, right=right):
                return self._combined(self.of(left), operation, self.of(right))
            case ast.UnaryOp(operand=owner) | ast.Subscript(value=owner):
                return _ITEMS.get(self.of(owner), Kind.OTHER)
            case ast.arg(annotation=ast.expr() as annotation) if self._names.qualified(annotation) in _PLAIN_TYPES:
                return Kind.PLAIN
            case ast.Name(ctx=ast.Store()):
                return self._of_target(node)
            case ast.Name() | ast.Attribute() if kind := _NAMED.get(self._names.qualified(node) or last_name(node)):
                return kind
            case ast.Attribute():
                return self._of_attribute(node)
        return Kind.OTHER

    def _result(self, call: ast.Call) -> Kind:
        if read := read_of(self._names, call):
            return Kind.CONNECTION if read.kind == "Connection" else Kind.PLAIN
        gives = known_call(self.callee(call)).gives
        if gives is not Kind.LIKE_ARGUMENTS:
            return gives
        parts = [*call.args, *(given.value for given in call.keywords if given.arg != "key")]
        kinds = {self.of(part) for part in parts if self._names.qualified(part) not in (*_PLAIN_TYPES, "str.strip")}
        return kinds.pop() if kinds == {Kind.PATH} else Kind.PLAIN if kinds <= {Kind.PLAIN} else Kind.CONTAINER

    def _holding(self, parts: list[ast.expr]) -> Kind:
        return Kind.PLAIN if all(self.of(part) is Kind.PLAIN for part in parts) else Kind.CONTAINER

    @staticmethod
    def _combined(left: Kind, operation: ast.operator, right: Kind) -> Kind:
        if Kind.PATH in (left, right) and isinstance(operation, ast.Div):
            return Kind.PATH
        if left is Kind.PLAIN and isinstance(operation, ast.Mod):
            return Kind.PLAIN
        return left if right in (left, Kind.PLAIN) else right if left is Kind.PLAIN else Kind.OTHER

    def _of_target(self, name: ast.Name) -> Kind:
        """Of a loop, of `+=` or of unpacking."""
        outer = next(found for found in ancestors(name) if not isinstance(found, ast.Tuple | ast.List | ast.Starred))
        if isinstance(outer, ast.For | ast.comprehension):
            return _ITEMS.get(self.of(outer.iter), Kind.OTHER)
        is_plain = isinstance(outer, ast.Assign | ast.AugAssign) and self.of(outer.value) is Kind.PLAIN
        return Kind.PLAIN if is_plain else Kind.OTHER

    def _of_attribute(self, node: ast.Attribute) -> Kind:
        owner = self_class(node.value)
        if owner and node.attr == "log" and self._project.classes.own_profile(owner):
            return Kind.LOGGER
        kind = self.of(node.value)
        if kind is Kind.PATH:
            return Kind.PATH if node.attr.startswith("parent") else Kind.PLAIN
        return _PARTS.get(kind, Kind.OTHER)
