"""Whether Airflow renders the argument that a value arrives in."""

import ast
from dataclasses import dataclass

from dagfix.analysis.airflow.api import airflow_name, builds_dag, decorator_name, task_decorator
from dagfix.analysis.airflow.processes import FileSet
from dagfix.analysis.flow.calls import defined_function
from dagfix.analysis.flow.strings import HOLE
from dagfix.analysis.flow.values import follow
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import has_unpacking, keyword, last_name, module_of, parent, string_value, symbol_of
from dagfix.catalog import ClassProfile
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.variables.carrier import ANY, Carrier
from dagfix_codemods.variables.strings import INSIDE_JINJA, closes_jinja, is_inside_jinja

_CODE_FIELDS = ("sql", "bash_command", "hql", "query")
_FILE_FIELDS = (*_CODE_FIELDS, "command", "script")
# The task fails on anything but a string at this depth of the field, so a value that worked was one.
_STRING_PLACES = {
    "BashOperator": {("bash_command", 0), ("env", 1)},
    "KubernetesPodOperator": {("cmds", 1), ("arguments", 1)},
}
_TASK_ENDINGS = {
    **dict.fromkeys(("task", "task.python", "task.branch", "task.short_circuit", "task.sensor"), ()),
    **dict.fromkeys(("task.virtualenv", "task.external_python"), (".txt",)),
    "task.bash": (".sh", ".bash"),
}
USED_IN_A_TASK = "a task's code uses it"
_NOT_RENDERED = "it goes into an argument that Airflow does not render"
_READ_EARLY = "other code reads the field before it is rendered"
_IN_DEFAULT_ARGS = "it goes into default_args"
_UNKNOWN_CLASS = "the operator's class is not known"


@dataclass(frozen=True)
class Field:
    """A rendered argument, and how it holds the value."""

    call: ast.Call
    name: str
    carrier: Carrier
    file_endings: tuple[str, ...]
    lineage: tuple[str, ...] = ()

    @property
    def is_whole_code(self) -> bool:
        return self.name in _CODE_FIELDS and self.carrier.is_whole

    @property
    def may_change_type(self) -> bool:
        place = self.name, len(self.carrier.path)
        return self.carrier.is_typed and not any(place in _STRING_PLACES.get(name, ()) for name in self.lineage)


def fields_reached(
    project: Project, call: ast.Call, name: str | None, node: ast.expr, carrier: Carrier
) -> list[Field] | None:
    """None if the call builds no DAG or task. Raises `Blocked` if it does, and a template would not do."""
    if builds_dag(project.names, call.func) or airflow_name(project.names, call.func) in ("TaskGroup", "task_group"):
        if name != "default_args":
            raise Blocked.at(node, "it is an argument of the DAG or a group")
        fields = _default_fields(project, call, node, carrier)
    elif profile := project.classes.operator_built(call):
        fields = [_operator_field(profile, call, name, node, _item_of_expand(project, call, node, carrier))]
    elif name == "env" and decorator_name(project.names, call) == "task.bash":
        fields = [Field(call, name, carrier, _TASK_ENDINGS["task.bash"], ("BashOperator",))]
    elif (flavour := _task_flavour(project, call, node)) is not None:
        fields = [Field(call, "op_kwargs", _item_of_expand(project, call, node, carrier), _TASK_ENDINGS[flavour])]
    elif _builds_unknown_task(project, call):
        raise Blocked.at(node, _UNKNOWN_CLASS, "run with --airflow, so that its source is read")
    else:
        return None
    for found in fields:
        _check_task(project, found, node)
        _check_text(found, node)
    return fields


def _builds_unknown_task(project: Project, call: ast.Call) -> bool:
    is_own = defined_function(project.names, call.func) or last_name(call.func) in ("override", "__init__", "xcom_pull")
    return keyword(call, "task_id") is not None and not is_own and not decorator_name(project.names, call)


def _item_of_expand(project: Project, call: ast.Call, node: ast.expr, carrier: Carrier) -> Carrier:
    if last_name(call.func) != "expand":
        return carrier
    if not isinstance(follow(project.names, node), ast.List | ast.ListComp) or carrier.path[:1] != (ANY,):
        raise Blocked.at(node, "expand() needs the list at parse time")
    return carrier.opened()


def _operator_field(profile: ClassProfile, call: ast.Call, name: str | None, node: ast.expr, carrier: Carrier) -> Field:
    given = [argument.arg or "" for argument in call.keywords]
    is_plain = not has_unpacking(call) and last_name(call.func) not in ("expand", "partial")
    rendered = profile.rendered_arguments_with([*given, name or ""]) if is_plain else profile.rendered_arguments
    if name and name not in rendered and profile.is_rendered_in_some_version(name):
        raise Blocked.at(node, "only some versions of the operator render it", "give --airflow or --target-version")
    if name is None or name not in rendered:
        is_looked_at = name in profile.template_fields
        raise Blocked.at(node, "the operator's constructor looks at the value" if is_looked_at else _NOT_RENDERED)
    if "templates_exts" in given:
        raise Blocked.at(node, "it may be part of a template file's name")
    return Field(call, name, carrier, profile.template_ext, profile.lineage)


def _default_fields(project: Project, dag: ast.Call, node: ast.expr, carrier: Carrier) -> list[Field]:
    """`default_args` goes to every operator that takes the key, so any that the same files build counts."""
    files, fields = project.phases.parsing(dag), []
    name = carrier.path[0] if carrier.path else None
    base = project.catalog.find("airflow.models.BaseOperator")
    if not isinstance(name, str) or base is None or name in base.parameters:
        raise Blocked.at(node, _IN_DEFAULT_ARGS)
    for module in (module for module in project.loaded_modules if project.phases.running(module.scope) & files):
        if any(found.attr == "default_args" for found in module.nodes(ast.Attribute)):
            raise Blocked.at(node, _IN_DEFAULT_ARGS)
        if any(_takes_any_default(project, function) for function in module.functions):
            raise Blocked.at(node, _IN_DEFAULT_ARGS)
        for call in (call for call in module.nodes(ast.Call) if project.phases.parsing(call) & files):
            profile = project.classes.operator_built(call)
            if (profile and not profile.complete) or (not profile and _builds_unknown_task(project, call)):
                raise Blocked.at(call, _UNKNOWN_CLASS)
            if profile and name in profile.parameters and keyword(call, name) is None:
                fields.append(_operator_field(profile, call, name, call, carrier.opened()))
    if not fields:
        raise Blocked.at(node, _IN_DEFAULT_ARGS)
    return fields


def _takes_any_default(project: Project, function: Function) -> bool:
    """A plain `@task` takes next to nothing beyond BaseOperator's arguments; the other flavours are not catalogued."""
    decorator = task_decorator(project.names, function)
    return decorator is not None and decorator_name(project.names, decorator) not in ("task", "task.python")


def _task_flavour(project: Project, call: ast.Call, node: ast.expr) -> str | None:
    """The decorator of the TaskFlow function that gets the call's arguments."""
    if last_name(call.func) == "override" and isinstance(call.func, ast.Attribute):
        raise Blocked.at(node, _NOT_RENDERED)
    callee = call.func
    while isinstance(step := callee.func if isinstance(callee, ast.Call) else callee, ast.Attribute):
        if step.attr not in ("override", "partial", "expand"):
            break
        callee = step.value
    function = defined_function(project.names, callee)
    decorator = task_decorator(project.names, function) if function else None
    if function is None or decorator is None:
        return None
    if function.decorator_list[0] is not decorator:
        raise Blocked.at(node, "a decorator gets the value")
    flavour = decorator_name(project.names, decorator)
    if flavour not in _TASK_ENDINGS:
        raise Blocked.at(node, _NOT_RENDERED)
    return flavour


def _check_task(project: Project, found: Field, node: ast.expr) -> None:
    if project.phases.may_run_in_task(found.call):
        raise Blocked.at(node, USED_IN_A_TASK)
    if project.phases.parsing(found.call) & project.fact(_files_with_jinja_options):
        raise Blocked.at(node, "the DAG sets jinja_environment_kwargs")
    outer = parent(found.call)
    symbol = symbol_of(outer.targets[0]) if isinstance(outer, ast.Assign) else None
    for reference in (found.call, *(project.names.references(symbol) if symbol else ())):
        attribute = parent(reference)
        if isinstance(attribute, ast.Attribute) and attribute.attr in (
            found.name,
            "execute",
            "poke",
            "template_fields",
        ):
            raise Blocked.at(attribute, _READ_EARLY)
    for attribute in module_of(found.call).fact(_attributes_in_walks_of_tasks):
        if attribute.attr == found.name and project.phases.parsing(attribute):
            raise Blocked.at(attribute, _READ_EARLY)


def _attributes_in_walks_of_tasks(module: Module) -> list[ast.Attribute]:
    """A file that asks a DAG for its tasks may reach any of their fields."""
    attributes = module.nodes(ast.Attribute)
    is_walking = any(found.attr in ("tasks", "task_dict", "get_task") for found in attributes)
    return [found for found in attributes if last_name(found.value) != "self"] if is_walking else []


def _check_text(found: Field, node: ast.expr) -> None:
    carrier = found.carrier
    # Text that is not known may have opened the Jinja that ends after the value.
    may_be_open = HOLE in carrier.before and "{" not in carrier.before and closes_jinja(carrier.after)
    if may_be_open or is_inside_jinja(carrier.before):
        raise Blocked.at(node, INSIDE_JINJA)
    literal = carrier.before + carrier.after
    has_open_end = not carrier.after or carrier.after.endswith(HOLE)
    may_be_path = found.name in _FILE_FIELDS and literal and has_open_end and not any(map(str.isspace, literal))
    if found.file_endings and (carrier.after.endswith(found.file_endings) or may_be_path):
        raise Blocked.at(node, "it is part of a template file's name")


def _files_with_jinja_options(project: Project) -> FileSet:
    files = 0
    for module in project.loaded_modules:
        if "jinja_environment_kwargs" in module.text or "user_defined_macros" in module.text:
            words = {found.arg for found in module.nodes(ast.keyword)}.union(
                (found.attr for found in module.nodes(ast.Attribute)), module.strings
            )
            keys = {string_value(key) for found in module.nodes(ast.Dict) for key in found.keys}
            keys |= {given.arg for given in module.nodes(ast.keyword)}
            if "jinja_environment_kwargs" in words or ("user_defined_macros" in words and keys & {"var", "conn"}):
                files |= project.phases.running(module.scope)
    return files
