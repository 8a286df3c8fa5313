"""Whether Airflow renders the argument that a value arrives in."""

import ast
from dataclasses import dataclass

from dagfix.analysis.airflow_api import airflow_name, builds_dag, decorator_name, task_decorator
from dagfix.analysis.calls import defined_function
from dagfix.analysis.phases import FileSet
from dagfix.analysis.project import Project
from dagfix.analysis.tree import has_unpacking, last_name, parent, string_value, symbol_of
from dagfix.analysis.values import UNKNOWN_TEXT
from dagfix.catalog import ClassProfile
from dagfix.rewrite.codemod import Blocked
from dagfix_codemods.variables.carrier import ANY, Carrier
from dagfix_codemods.variables.strings import INSIDE_JINJA, is_inside_jinja

_CODE_FIELDS = ("sql", "bash_command", "hql")
# A task fails on anything but a string here, so a value that worked was one.
_STRING_FIELDS = ("bash_command", "env", "cwd", "cmds", "arguments", "image")


@dataclass(frozen=True)
class Field:
    """A rendered argument, and how it holds the value."""

    call: ast.Call
    name: str
    carrier: Carrier
    file_endings: tuple[str, ...]

    @property
    def is_whole_code(self) -> bool:
        return self.name in _CODE_FIELDS and self.carrier.is_whole

    @property
    def may_change_type(self) -> bool:
        return self.carrier.is_typed and self.name not in _STRING_FIELDS


def field_reached(project: Project, call: ast.Call, name: str | None, node: ast.expr, carrier: Carrier) -> Field | None:
    """None if the call builds no task. Raises `Blocked` if it does, and a template would not do."""
    if builds_dag(project.names, call.func) or airflow_name(project.names, call.func) == "TaskGroup":
        is_default = name == "default_args"
        raise Blocked.at(node, "it goes into default_args" if is_default else "it is an argument of the DAG or a group")
    if profile := project.classes.operator_built(call):
        found = _operator_field(profile, call, name, node, carrier)
    elif endings := _task_function_endings(project, call, node):
        found = Field(call, "op_kwargs", carrier, endings[1:])
    elif (
        name
        and any(given.arg == "task_id" for given in call.keywords)
        and not defined_function(project.names, call.func)
    ):
        raise Blocked.at(node, "the operator's class is not known", "run with --airflow, so that its source is read")
    else:
        return None
    _check_task(project, found, node)
    _check_text(found, node)
    return found


def _operator_field(profile: ClassProfile, call: ast.Call, name: str | None, node: ast.expr, carrier: Carrier) -> Field:
    if last_name(call.func) == "expand":
        if not isinstance(node, ast.List) or carrier.path[:1] != (ANY,):
            raise Blocked.at(node, "expand() needs the list at parse time")
        carrier = carrier.opened()
    if name == "default_args":
        raise Blocked.at(node, "it goes into default_args")
    given = [keyword.arg or "" for keyword in call.keywords]
    is_plain = not has_unpacking(call) and last_name(call.func) not in ("expand", "partial")
    if name is None or name not in (profile.rendered_arguments_with(given) if is_plain else profile.rendered_arguments):
        if name in profile.template_fields:
            raise Blocked.at(node, "the operator's constructor looks at the value")
        raise Blocked.at(node, "it goes into an argument that Airflow does not render")
    return Field(call, name, carrier, profile.template_ext)


def _task_function_endings(project: Project, call: ast.Call, node: ast.expr) -> tuple[str, ...]:
    """For a call of a TaskFlow function, an empty string and then its template files' endings."""
    callee = call.func
    if isinstance(callee, ast.Call) and isinstance(callee.func, ast.Attribute) and callee.func.attr == "override":
        callee = callee.func.value
    elif isinstance(callee, ast.Attribute) and callee.attr == "override":
        raise Blocked.at(node, "it goes into an argument that Airflow does not render")
    function = defined_function(project.names, callee)
    decorator = task_decorator(project.names, function) if function else None
    if function is None or decorator is None:
        return ()
    if function.decorator_list[0] is not decorator:
        raise Blocked.at(node, "a decorator gets the value")
    flavour = decorator_name(project.names, decorator)
    if flavour not in _TASK_ENDINGS:
        raise Blocked.at(node, "it goes into an argument that Airflow does not render")
    return ("", *_TASK_ENDINGS[flavour])


_TASK_ENDINGS = {
    **dict.fromkeys(("task", "task.python", "task.branch", "task.short_circuit", "task.sensor"), ()),
    **dict.fromkeys(("task.virtualenv", "task.external_python"), (".txt",)),
    "task.bash": (".sh", ".bash"),
}


def _check_task(project: Project, found: Field, node: ast.expr) -> None:
    if project.phases.may_run_in_task(found.call):
        raise Blocked.at(node, "a task's code uses it")
    if project.phases.parsing(found.call) & project.fact(_files_with_jinja_options):
        raise Blocked.at(node, "the DAG sets jinja_environment_kwargs")
    outer = parent(found.call)
    symbol = symbol_of(outer.targets[0]) if isinstance(outer, ast.Assign) else None
    for reference in (found.call, *(project.names.references(symbol) if symbol else ())):
        attribute = parent(reference)
        if isinstance(attribute, ast.Attribute) and attribute.attr in (found.name, "execute", "poke"):
            raise Blocked.at(attribute, "other code reads the field before it is rendered")


def _check_text(found: Field, node: ast.expr) -> None:
    carrier = found.carrier
    if is_inside_jinja(carrier.before):
        raise Blocked.at(node, INSIDE_JINJA)
    literal = carrier.before + carrier.after
    has_open_end = not carrier.after or carrier.after.endswith(UNKNOWN_TEXT)
    may_be_path = found.name in _CODE_FIELDS and literal and has_open_end and not any(map(str.isspace, literal))
    if found.file_endings and (carrier.after.endswith(found.file_endings) or may_be_path):
        raise Blocked.at(node, "it is part of a template file's name")


def _files_with_jinja_options(project: Project) -> FileSet:
    files = 0
    for module in project.loaded_modules:
        if "jinja_environment_kwargs" in module.text or "user_defined_macros" in module.text:
            options = [found for found in module.nodes(ast.keyword) if found.arg == "jinja_environment_kwargs"]
            keys = [key for found in module.nodes(ast.Dict) for key in map(string_value, found.keys)]
            shadows = "user_defined_macros" in module.text and ("var" in keys or "conn" in keys)
            if options or shadows or "jinja_environment_kwargs" in module.strings:
                files |= project.phases.running(module.scope)
    return files
