"""Lets an annotation do without the import that it names."""

import ast

from dagfix.analysis.airflow.api import decorator_name, is_task_decorator, task_decorator
from dagfix.analysis.flow.annotation_readers import AnnotationReaders
from dagfix.analysis.flow.calls import call_given, defined_function
from dagfix.analysis.flow.values import follow
from dagfix.analysis.project import Project
from dagfix.analysis.python.annotations import annotated_function, postpones_annotations
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import (
    keyword,
    last_name,
    module_of,
    scope_of,
    string_value,
    symbol_of,
    text_of,
)
from dagfix.rewrite.edit import build
from dagfix.rewrite.edit.editor import Editor
from dagfix.rewrite.edit.lines import comments_in
from dagfix.rewrite.engine.codemod import Blocked

_MAPPINGS = frozenset({"dict", "Dict", "Mapping", "MutableMapping", "OrderedDict", "DefaultDict", "defaultdict"})
_NO_MAPPINGS = frozenset(
    {"list", "List", "tuple", "Tuple", "set", "Set", "Sequence", "Iterable", "Iterator", "Optional", "Union"}
    | {"DataFrame", "GeoDataFrame", "LazyFrame", "Series", "Timestamp", "ndarray", "NDArray", "float64", "int64"}
    | {"str", "int", "float", "bool", "bytes", "Response"}
)
_LIBRARIES_WITHOUT_MAPPINGS = ("numpy.", "pandas.", "polars.", "pyarrow.", "sklearn.")
_TASK_READS_IT = "@task reads the return annotation"
_TAKE_MULTIPLE_OUTPUTS = ("task", "task.python", "task.virtualenv", "task.external_python")


def defer_annotation(editor: Editor, annotation: ast.expr) -> None:
    project = editor.project
    function, holder = annotated_function(annotation), scope_of(annotation).node
    if function is None and isinstance(holder, Function):
        return  # a local variable's annotation is never evaluated
    if reader := project.fact(AnnotationReaders).reader_of(function or holder):
        raise Blocked.at(reader, "its annotations may be read at run time", "keep the import, or drop that annotation")
    if function:
        _keep_multiple_outputs(editor, function, annotation)
    if _is_evaluated(annotation):
        editor.replace(annotation, _quoted(annotation))


def _takers(project: Project, function: Function) -> list[ast.expr]:
    """What is called with the function as an argument."""
    symbol = symbol_of(function)
    return [call.func for use in (project.names.references(symbol) if symbol else ()) if (call := call_given(use))]


def _is_evaluated(annotation: ast.expr) -> bool:
    has_names = any(isinstance(node, ast.Name) for node in ast.walk(annotation))
    return has_names and not module_of(annotation).fact(postpones_annotations)


def _quoted(annotation: ast.expr) -> build.Expression:
    text = text_of(annotation)
    if comments_in(text):
        raise Blocked.at(annotation, "an annotation that holds a comment cannot be quoted", "move the comment")
    return build.literal(ast.unparse(annotation) if "\n" in text else text)


def _keep_multiple_outputs(editor: Editor, function: Function, annotation: ast.expr) -> None:
    """`@task` resolves the return annotation, and before 2.6 all others too, to see whether it is a mapping."""
    project = editor.project
    decorator = task_decorator(project.names, function)
    if isinstance(decorator, ast.Call) and keyword(decorator, "multiple_outputs"):
        return
    if annotation is not function.returns and project.at_least((2, 6)):
        return
    is_mapping = _is_mapping(project, function.returns)
    if decorator is None:
        if is_mapping is not False:
            _check_not_made_a_task(project, function)
        return
    if is_mapping is False and project.at_least((3, 0)):
        return  # Airflow 2 comes to the same answer, but warns at every parse
    has_unpacking = isinstance(decorator, ast.Call) and any(given.arg is None for given in decorator.keywords)
    if is_mapping is None or has_unpacking or decorator_name(project.names, decorator) not in _TAKE_MULTIPLE_OUTPUTS:
        raise Blocked.at(annotation, _TASK_READS_IT, "give it multiple_outputs")
    if not editor.has_added(decorator):
        editor.add_keyword(decorator, "multiple_outputs", build.literal(is_mapping))


def _check_not_made_a_task(project: Project, function: Function) -> None:
    """`task(function)`, here or in one of the project's decorators, resolves the return annotation too."""
    for taker in (*_takers(project, function), *function.decorator_list):
        own = defined_function(project.names, taker.func if isinstance(taker, ast.Call) else taker)
        callees = (node for node in ast.walk(own or follow(project.names, taker)) if isinstance(node, ast.expr))
        if any(is_task_decorator(project.names, callee) for callee in callees):
            raise Blocked.at(taker, _TASK_READS_IT, "give it multiple_outputs")


def _is_mapping(project: Project, annotation: ast.expr | None) -> bool | None:
    """None if it is not known."""
    dotted = project.names.qualified(annotation) if annotation else None
    if text := string_value(annotation):
        try:
            annotation = ast.parse(text.strip(), mode="eval").body
        except SyntaxError:
            return None
    if annotation is None or isinstance(annotation, ast.BinOp | ast.Constant):
        return False
    name = last_name(annotation.value if isinstance(annotation, ast.Subscript) else annotation)
    if name in _NO_MAPPINGS or (name != "Bunch" and (dotted or "").startswith(_LIBRARIES_WITHOUT_MAPPINGS)):
        return False
    return True if name in _MAPPINGS else None
