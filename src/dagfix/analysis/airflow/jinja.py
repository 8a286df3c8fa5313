"""What a Jinja template uses, and where. A template is a Python string, which may have holes, or a file."""

from __future__ import annotations

import ast
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dagfix.analysis.flow.strings import HOLE, Range, String, may_equal, whole_string
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import module_of, parent, span
from dagfix.project.exports import has_jinja
from dagfix.project.source import Source

if TYPE_CHECKING:
    from dagfix.analysis.project import Project

_SCOPES = ("For", "Macro", "CallBlock", "With", "If", "Block", "FilterBlock")
_INCLUDES = ("Include", "Import", "FromImport", "Extends")


@dataclass(eq=False)
class Node:
    """A node of jinja2's tree, with its place in the template's text."""

    kind: str
    """jinja2's name for it: Name, Getattr, Getitem, Call, Filter, Const, Output, If..."""
    start: int
    end: int
    outer: Node | None = field(repr=False)
    role: str
    """The field of `outer` that holds it: node, args, kwargs, test..."""
    name: str = ""
    """Of a name, an attribute, a filter, a test or a keyword argument; and the key of `x['key']`. It may have holes."""
    value: Any = None
    """Of a literal."""
    inner: list[Node] = field(default_factory=list, repr=False)
    stands_for: Node | None = field(default=None, repr=False)
    """Of a name that the template sets once: its value."""

    def all(self, role: str) -> list[Node]:
        return [node for node in self.inner if node.role == role]

    @property
    def operand(self) -> Node | None:
        """What is called, filtered or looked into."""
        return next(iter(self.all("node")), None)

    @property
    def path(self) -> tuple[str, ...]:
        """`("dag_run", "conf", "day")` for `dag_run.conf['day']`. A call adds `"()"`; a computed key is `HOLE`."""
        if self.kind == "Name":
            return self.stands_for.path if self.stands_for else (self.name,)
        start = self.operand.path if self.operand and self.kind in ("Getattr", "Getitem", "Call") else ()
        return start and (*start, "()" if self.kind == "Call" else self.name)

    @property
    def chain(self) -> list[Node]:
        """Itself, then each attribute, item and call that follows it."""
        outer = self.outer
        is_followed = outer and self.role == "node" and outer.kind in ("Getattr", "Getitem", "Call")
        return [self, *outer.chain] if outer and is_followed else [self]

    @property
    def text(self) -> str:
        """The string that it is, through `~` and `+`, with `HOLE` for what is not known."""
        if self.stands_for:
            return self.stands_for.text
        if self.kind in ("Concat", "Add"):
            return "".join(part.text for part in self.inner)
        return str(self.value) if self.kind == "Const" else HOLE

    @property
    def items(self) -> list[Node]:
        """Of a list or a tuple; otherwise itself."""
        return self.inner if self.kind in ("List", "Tuple") else [self]

    @property
    def is_printed(self) -> bool:
        """It is all that stands between `{{` and `}}`."""
        return self.outer is not None and self.outer.kind == "Output"

    def argument(self, position: int, *names: str) -> Node | None:
        """Of a call or a filter."""
        given = [*self.all("args")[position:], *(one.inner[0] for one in self.all("kwargs") if one.name in names)]
        return given[0] if given else None

    @property
    def has_unpacking(self) -> bool:
        return any(node.role.startswith("dyn_") for node in self.inner)


class Template:
    def __init__(self, home: ast.expr | Source) -> None:
        self.home: ast.expr | Path = home.path if isinstance(home, Source) else home
        """The whole string, or the file."""
        self.string = None if isinstance(home, Source) else String.of(home)
        self.text = home.text if isinstance(home, Source) else self.string.text if self.string else ""
        """With `HOLE` for each hole. Positions count in this."""

    @property
    def is_readable(self) -> bool:
        """If not, it has no nodes, and `words` is all that is known. A hole may hide a part of its syntax."""
        return self._nodes is not None

    @property
    def nodes(self) -> list[Node]:
        """In the order in which they are evaluated, each before its parts."""
        return self._nodes or []

    @cached_property
    def words(self) -> frozenset[str]:
        """Every name within its tags, attributes and filters too."""
        from dagfix.analysis.airflow.jinja_syntax import tokens

        return frozenset(self.text[start:end] for kind, start, end in tokens(self.text) if kind == "name")

    @cached_property
    def uses(self) -> list[Node]:
        """The names that may be the context's."""
        return list(_free_names(self.nodes[0], set())) if self.nodes else []

    @cached_property
    def accesses(self) -> list[Node]:
        """The longest chain from each use. After `{% set run = dag_run %}`, those from `run` count in its place."""
        aliases = [node for node in self.nodes if node.stands_for and node.path]
        ends = (name.chain[-1] for name in (*self.uses, *aliases))
        named = {alias.stands_for for alias in aliases}
        return sorted((end for end in ends if end not in named), key=lambda node: node.start)

    @cached_property
    def assigned(self) -> frozenset[str]:
        """Names that it sets itself, somewhere. A use of one may be the context's on some paths only."""
        return frozenset(name for node in self.nodes for name in _bound_by(node))

    def calls(self, name: str) -> list[Node]:
        """Of a function or a method with this name."""
        callees = (node for node in self.nodes if node.role == "node" and name in (node.name, *node.path[-1:]))
        return [callee.outer for callee in callees if callee.outer and callee.outer.kind == "Call"]

    @property
    def filters(self) -> list[Node]:
        return [node for node in self.nodes if node.kind == "Filter"]

    @property
    def includes(self) -> list[str]:
        """The names of the files that it includes, imports or extends."""
        named = (one for node in self.nodes if node.kind in _INCLUDES for one in node.all("template"))
        return [item.text for one in named for item in one.items]

    def code(self, node: Node) -> str:
        return self.text[node.start : node.end]

    def source_offset(self, position: int) -> tuple[Path, int]:
        """For a message: where the character is written, or else where its string starts."""
        if found := self.place(position, position + 1):
            return found[:2]
        assert not isinstance(self.home, Path)
        return module_of(self.home).path, span(self.home)[0]

    def place(self, start: int, end: int) -> Range | None:
        """Where `text[start:end]` is written, if that is in one place."""
        found = self.edit(start, end, "")
        return found and found[0]

    def edit(self, start: int, end: int, new: str) -> tuple[Range, str] | None:
        """What to write where, escaped for the Python string, so that `text[start:end]` becomes `new`."""
        if isinstance(self.home, Path):
            return (self.home, start, end), new
        return self.string.edit(start, end, new) if self.string else None

    @cached_property
    def _nodes(self) -> list[Node] | None:
        from jinja2 import TemplateSyntaxError

        from dagfix.analysis.airflow.jinja_syntax import PlacingParser

        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # an invalid escape in the user's string is not our news
                parser = PlacingParser(self.text)
                nodes = list(_converted(parser, parser.parse(), None, ""))
        except (TemplateSyntaxError, RecursionError):
            return None
        _link_names(nodes)
        return nodes


def _converted(parser: Any, original: Any, outer: Node | None, role: str) -> Iterator[Node]:
    from dagfix.analysis.airflow.jinja_syntax import HOLE_LETTER

    def with_holes(value: Any) -> Any:
        return value.replace(HOLE_LETTER, HOLE) if isinstance(value, str) else value

    kind = type(original).__name__
    words = (getattr(original, name, None) for name in ("name", "attr", "key"))
    name = with_holes(next((word for word in words if isinstance(word, str)), ""))
    start, end = parser.span(original) if outer else (0, 0)
    node = Node(kind, start, end, outer, role, name)
    if kind in ("Const", "FromImport", "Import"):
        node.value = with_holes(getattr(original, {"Const": "value", "Import": "target"}.get(kind, "names")))
    if outer:
        outer.inner.append(node)
    yield node
    for inner_role, held in original.iter_fields():
        for child in held if isinstance(held, list) else [held]:
            if hasattr(child, "iter_fields"):
                yield from _converted(parser, child, node, inner_role)
    if kind == "Getitem":
        node.name = node.inner[1].text


def _link_names(nodes: list[Node]) -> None:
    times = Counter(name for node in nodes for name in _bound_by(node))
    settings = (node for node in nodes if node.kind == "Assign" and node.inner[0].kind == "Name")
    values = {node.inner[0].name: node.inner[1] for node in settings if times[node.inner[0].name] == 1}
    free = set(_free_names(nodes[0], set())) if values else set()
    for node in nodes:
        if node.kind == "Name" and node.name in values and node not in free and node.role != "target":
            node.stands_for = values[node.name]


def _bound_by(node: Node) -> list[str]:
    if node.kind in ("Macro", "Import"):
        return [node.name or node.value]
    if node.kind == "FromImport":
        return [name if isinstance(name, str) else name[1] for name in node.value]
    targets = [*node.all("target"), *node.all("targets"), *(node.all("args") if node.kind in _SCOPES else ())]
    return [name.name for target in targets for name in target.items if name.kind == "Name"]


def _free_names(node: Node, bound: set[str]) -> Iterator[Node]:
    """`bound` grows as names are set. What a block sets is not sure to be there after it."""
    if node.kind == "Name" and node.name not in bound:
        yield node
    own = {*_bound_by(node), *(one.name for one in node.all("args") if node.kind in _SCOPES)}
    own |= {"loop"} if node.kind == "For" else set()
    blocks: dict[str, set[str]] = {}
    for inner in node.inner:
        if inner.role in ("target", "targets") or (inner.role == "args" and node.kind in _SCOPES):
            continue
        is_within = node.kind in _SCOPES and inner.role not in ("iter", "values", "defaults")
        visible = set() if inner.role == "else_" else own
        yield from _free_names(inner, blocks.setdefault(inner.role, bound | visible) if is_within else bound)
    if node.kind not in _SCOPES or node.kind == "Macro":
        bound.update(_bound_by(node))


def templates_in(module: Module) -> list[Template]:
    """Each whole string that holds Jinja, but no docstring. Use `module.fact(templates_in)`."""
    if "{" not in module.text:
        return []
    literals = (node for node in module.nodes(ast.Constant) if type(node.value) is str and "{" in node.value)
    strings = (whole for whole in dict.fromkeys(map(whole_string, literals)) if not isinstance(parent(whole), ast.Expr))
    found: dict[ast.expr, Template] = {}
    pending = list(strings)
    for string in pending:
        if string not in found:
            template = found[string] = Template(string)
            # A literal that is padded or quoted into the string is a hole there, and a template of its own.
            holes = (part.node for part in (template.string.parts if template.string else ()) if part.text == HOLE)
            pending += [node for node in holes if isinstance(node, ast.Constant) and type(node.value) is str]
    return [template for template in found.values() if has_jinja(template.text)]


def template_files(project: Project) -> dict[Path, Template]:
    """The project's files that are not Python and hold Jinja. Use `project.fact(template_files)`."""
    files = (source for path, source in project.sources.items() if path.suffix not in (".py", ""))
    return {source.path: Template(source) for source in files}


def files_named(project: Project, name: str) -> list[Template]:
    """The template files that a field's text, which may have holes, may name; and those that they include."""
    files = project.fact(template_files)
    found: dict[Path, Template] = {}
    names = [name]
    for text in names:
        for path in files if text.strip(HOLE) else ():
            if path not in found and may_equal(f"{HOLE}/{text.lstrip('./')}", path.as_posix()):
                found[path] = files[path]
                names += files[path].includes
    return list(found.values())


def can_open_tag_after(text: str) -> bool:
    """Whether `{{` would start an expression there: not within another tag, a comment or a raw block, or after `{`."""
    if not has_jinja(text + "{"):
        return True
    from dagfix.analysis.airflow.jinja_syntax import tokens

    return ("variable_begin", len(text), len(text) + 2) in tokens(text + "{{ value }}")
