"""Lets an annotation do without the import that it names."""

import ast
import re
from collections.abc import Iterator

from dagfix.analysis.airflow_api import decorator_name, task_decorator
from dagfix.analysis.annotations import annotated_function, postpones_annotations
from dagfix.analysis.calls import callers, defined_function
from dagfix.analysis.project import Project
from dagfix.analysis.scopes import Function
from dagfix.analysis.tree import class_around, keyword, last_name, module_of, scope_of, string_value, text_of
from dagfix.rewrite.change import Edit
from dagfix.rewrite.codemod import Blocked
from dagfix.rewrite.lines import comments_in, replace_node
from dagfix.rewrite.quotes import preferred_quote, string_literal

_BLIND_DECORATORS = re.compile(
    r"(staticmethod|classmethod|property|(abc|contextlib|typing|airflow|tenacity|backoff|retry|retrying)\..*"
    r"|functools\.(cache|lru_cache|cached_property|wraps)|dataclasses\.dataclass)"
)
_READS_ANNOTATIONS = re.compile(r"get_type_hints|__annotations__|\.annotation\b|dacite|cattr|typeguard|beartype")
_MAPPINGS = frozenset({"dict", "Dict", "Mapping", "MutableMapping", "OrderedDict", "DefaultDict", "defaultdict"})
_NO_MAPPINGS = frozenset(
    {"list", "List", "tuple", "Tuple", "set", "Set", "Sequence", "Iterable", "Iterator", "Optional", "Union"}
    | {"DataFrame", "GeoDataFrame", "LazyFrame", "Series", "Timestamp", "ndarray", "NDArray", "float64", "int64"}
)
_TAKE_MULTIPLE_OUTPUTS = ("task", "task.python", "task.virtualenv", "task.external_python")


def defer_annotation(project: Project, annotation: ast.expr) -> Iterator[Edit]:
    function, holder = annotated_function(annotation), scope_of(annotation).node
    if function is None and isinstance(holder, Function):
        return  # a local variable's annotation is never evaluated
    is_only_called = function and (class_around(function) or callers(project.names, function) is not None)
    if not is_only_called and _READS_ANNOTATIONS.search(module_of(annotation).text):
        raise Blocked.at(annotation, "the file reads its annotations at run time")
    if function:
        _check_decorators(project, function)
        yield from _keep_multiple_outputs(project, function, annotation)
    elif isinstance(holder, ast.ClassDef):
        _check_decorators(project, holder)
        profile = project.classes.own_profile(holder)
        is_plain = all(last_name(base) in ("NamedTuple", "TypedDict", "ABC", "object") for base in holder.bases)
        if not is_plain and not (profile and (profile.is_operator or profile.is_hook)):
            raise Blocked.at(annotation, "a base class may read the annotation")
    if _is_evaluated(annotation):
        yield _quoted(annotation)


def _is_evaluated(annotation: ast.expr) -> bool:
    has_names = any(isinstance(node, ast.Name) for node in ast.walk(annotation))
    return has_names and not module_of(annotation).fact(postpones_annotations)


def _quoted(annotation: ast.expr) -> Edit:
    text = text_of(annotation)
    if comments_in(text):
        raise Blocked.at(annotation, "an annotation that holds a comment cannot be quoted")
    flat = ast.unparse(annotation) if "\n" in text else text
    return replace_node(annotation, string_literal(flat, module_of(annotation).fact(preferred_quote)))


def _check_decorators(project: Project, definition: Function | ast.ClassDef) -> None:
    for decorator in definition.decorator_list:
        callee = decorator.func if isinstance(decorator, ast.Call) else decorator
        own = defined_function(project.names, callee)
        is_blind = (
            _BLIND_DECORATORS.fullmatch(project.names.qualified(callee) or "")
            or decorator_name(project.names, decorator)
            or last_name(callee) in ("setter", "deleter")
            or (own and not _READS_ANNOTATIONS.search(module_of(own).text))
        )
        if not is_blind:
            raise Blocked.at(decorator, "a decorator may read the annotation")


def _keep_multiple_outputs(project: Project, function: Function, annotation: ast.expr) -> Iterator[Edit]:
    """`@task` resolves the return annotation, and before 2.6 all others too, to see whether it is a mapping."""
    decorator = task_decorator(project.names, function)
    if decorator is None or (isinstance(decorator, ast.Call) and keyword(decorator, "multiple_outputs")):
        return
    if annotation is not function.returns and project.at_least((2, 6)):
        return
    is_mapping = _returns_mapping(function)
    if is_mapping is False and project.at_least((3, 0)):
        return  # Airflow 2 comes to the same answer, but warns at every parse
    has_unpacking = isinstance(decorator, ast.Call) and any(given.arg is None for given in decorator.keywords)
    if is_mapping is None or has_unpacking or decorator_name(project.names, decorator) not in _TAKE_MULTIPLE_OUTPUTS:
        raise Blocked.at(annotation, "@task reads the return annotation", "give it multiple_outputs")
    from dagfix.rewrite.syntax import add_keywords

    yield add_keywords(decorator, [("multiple_outputs", str(is_mapping))])


def _returns_mapping(function: Function) -> bool | None:
    returns = function.returns
    text = string_value(returns) or (text_of(returns) if returns else "None")
    outermost = re.split(r"[\[|]", text)[0].strip().rpartition(".")[2]
    is_union = "|" in re.sub(r"\[.*?\]+", "", text)
    if is_union or outermost in _NO_MAPPINGS or outermost in ("None", "str", "int", "float", "bool"):
        return False
    return True if outermost in _MAPPINGS else None
