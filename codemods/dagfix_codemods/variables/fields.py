"""Whether Airflow renders the argument that a value arrives in, and does so before anything looks at it."""

import ast
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from dagfix.analysis.airflow.api import airflow_name, builds_dag, decorator_name
from dagfix.analysis.airflow.early_reads import EarlyReads
from dagfix.analysis.airflow.processes import FileSet
from dagfix.analysis.airflow.task import Form, Task
from dagfix.analysis.airflow.tasks import Tasks
from dagfix.analysis.flow.graph import FlowGraph
from dagfix.analysis.flow.holders import ITEM, Attribute, End, Holder, Key, Use
from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.libraries import rendered
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.names import Names
from dagfix.analysis.python.tree import class_around, function_around, last_name, parent, string_value, text_of
from dagfix.catalog import ClassProfile
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.variables.obstacles import NOT_FROM_A_VARIABLE, READ_IN_THE_TASK, USED_IN_A_TASK
from dagfix_codemods.variables.surroundings import Surroundings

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
_NOT_RENDERED = "it goes into an argument that Airflow does not render"
_IN_DEFAULT_ARGS = "it goes into default_args"
_FILE_NAME = "it may be part of a template file's name"
_GIVE_A_VERSION = "give --airflow or --target-version"
_NAME_THE_FILE = "name the file in the code, and use var.value inside it"


@dataclass(frozen=True)
class Field:
    """A rendered argument, and how it holds the value."""

    call: ast.Call
    name: str
    path: tuple[Key, ...]
    around: Surroundings
    file_endings: tuple[str, ...]
    lineage: tuple[str, ...] = ()
    may_name_file: bool = False
    """The value may end the name of a template file, and the DAG's folders hold such files."""
    is_native: bool = False
    """The DAG may turn rendered text into Python objects."""

    @property
    def is_whole_code(self) -> bool:
        return self.name in _CODE_FIELDS and self.around.is_whole

    @property
    def may_change_type(self) -> bool:
        place = self.name, len(self.path)
        return self.around.is_typed and not any(place in _STRING_PLACES.get(name, ()) for name in self.lineage)


def inside_rendered_object(names: Names, end: End) -> Holder | None:
    """The `V1EnvVar` or its like that the value is an argument of."""
    dotted = names.qualified(end.call.func) if end.call and end.use is Use.ARGUMENT else None
    if end.call is None or not dotted or not dotted.startswith(rendered.OBJECT_LIBRARIES):
        return None
    kind = dotted.rpartition(".")[2]
    by_position: dict[ast.AST, str] = dict(zip(end.call.args, rendered.BY_POSITION.get(kind, ()), strict=False))
    name = end.name or by_position.get(end.node, "")
    is_rendered = (kind, name) in rendered.RENDERED_INSIDE
    return end.holder.inside(end.call, Attribute(name, None, library_class=kind)) if is_rendered else None


class Fields:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._names = project.names
        self._tasks = project.fact(Tasks)
        self._early_read = cache(project.fact(EarlyReads).of)
        self._endings_near = cache(self._find_endings)
        self._takers = cache(self._find_takers)

    def reached(self, end: End, around: Surroundings) -> list[Field]:
        """Empty if the call builds no DAG or task. Raises `Blocked` if it does, and a template would not do."""
        call, node = end.call, end.node
        if call is None:
            return []
        by_position = (one.node.arg for one in end.beyond if isinstance(one.node, ast.arg) and one.path == end.path)
        name = end.name or (next(by_position, "") if node in call.args and len(end.beyond) == 1 else "")
        given = Field(call, name, end.path, around, ())
        if builds_dag(self._names, call.func) or airflow_name(self._names, call.func) in ("TaskGroup", "task_group"):
            if end.name != "default_args":
                raise Blocked.at(node, "it is an argument of the DAG or a group", NOT_FROM_A_VARIABLE)
            return self._from_default_args(given, node)
        if end.name == "env" and decorator_name(self._names, call) == "task.bash":
            bash = replace(given, file_endings=_TASK_ENDINGS["task.bash"], lineage=("BashOperator",))
            return [self._checked(bash, node, None)]
        if last_name(call.func) == "__init__":
            return self._given_to_base(given, node)
        task = self._tasks.at(call)
        if task is None:
            return []
        if task.form is Form.DECORATED:
            return [self._of_function(task, self._item_of_expand(given, node), node)]
        return [self._of_operator(task, task.profile, self._item_of_expand(given, node), node)]

    def _item_of_expand(self, given: Field, node: ast.AST) -> Field:
        if last_name(given.call.func) not in ("expand", "expand_kwargs"):
            return given
        lists = self._project.fact(Mappings).values(node)
        is_listed = all(isinstance(made, ast.List | ast.ListComp) for made in lists) and given.path[:1] == (ITEM,)
        if not is_listed or not given.name:
            raise Blocked.at(node, "expand() needs the list at parse time", "return the list from a task")
        if not self._project.at_least((2, 5)):
            cure = "return the list from a task" if self._project.target else "give --target-version"
            raise Blocked.at(node, "expand() renders its items only from Airflow 2.5", cure)
        return replace(given, path=given.path[1:])

    def _of_function(self, task: Task, given: Field, node: ast.AST) -> Field:
        assert task.function
        if last_name(given.call.func) == "override" or given.call is task.decorator:
            raise Blocked.at(node, _NOT_RENDERED, NOT_FROM_A_VARIABLE)
        if task.function.decorator_list[:1] != [task.decorator] and task.function.decorator_list:
            raise Blocked.at(node, "a decorator gets the value", f"read it inside {task.function.name}()")
        if task.name not in _TASK_ENDINGS:
            raise Blocked.at(node, "it is not known what that decorator renders", READ_IN_THE_TASK)
        found = replace(given, name="op_kwargs", file_endings=_TASK_ENDINGS[task.name])
        return self._checked(found, node, task, ("op_args", "op_kwargs"))

    def _of_operator(self, task: Task, profile: ClassProfile | None, given: Field, node: ast.AST) -> Field:
        if profile is None or not profile.complete:
            cure = "run with --airflow, so that its source is read"
            raise Blocked.at(node, "the operator's class is not known", cure)
        if not self._is_rendered(task, profile, given):
            raise Blocked.at(node, *self._why_not_rendered(profile, given))
        if given.name in rendered.STORED_UNRENDERED:
            raise Blocked.at(node, "Airflow stores it unrendered as a dependency of the DAG", NOT_FROM_A_VARIABLE)
        for store in self._rendering_set_from_outside:
            owner = self._project.classes.profile(store.value)
            if (owner and owner.name in profile.lineage) or store in task.members or store.attr in task.assigned.values:
                raise Blocked.at(store, f"the task is given other {store.attr}", "write the template yourself")
        if "templates_exts" in task.arguments.values:
            raise Blocked.at(node, _FILE_NAME, _NAME_THE_FILE)
        if "start_from_trigger" in task.settings.values:
            raise Blocked.at(node, "the task may start in the triggerer, unrendered", "drop start_from_trigger")
        others = profile.template_fields - profile.parameters.keys() or profile.template_fields
        attributes = (given.name,) if given.name in profile.template_fields else (given.name, *sorted(others))
        found = replace(given, file_endings=profile.template_ext, lineage=profile.lineage)
        return self._checked(found, node, task, attributes)

    def _is_rendered(self, task: Task, profile: ClassProfile, given: Field) -> bool:
        keywords = task.arguments
        is_plain = not keywords.unreadable and not task.is_mapped and last_name(given.call.func) != "partial"
        known = profile.rendered_arguments_with([*keywords.values, given.name]) if is_plain else None
        if given.name in (profile.rendered_arguments if known is None else known):
            return True
        if profile is task.profile and task.definition:
            return False
        in_object = any(isinstance(key, Attribute) and key.library_class for key in given.path)
        is_merged = given.name in rendered.MERGED_INTO_JSON.get(profile.name, ()) and not task.is_mapped
        return is_merged or (in_object and given.name in profile.template_fields)

    def _why_not_rendered(self, profile: ClassProfile, given: Field) -> tuple[str, str]:
        name = given.name
        if not name:
            return "it is not known which argument it becomes", "pass it by name"
        is_a_field_somewhere = any(name in variant.listed("template_fields") for variant in profile.variants)
        if profile.is_rendered_in_some_version(name) or (is_a_field_somewhere and name not in profile.template_fields):
            cure = "give --airflow, so that your provider's source is read"
            return "only some versions of the operator render it", cure if self._project.target else _GIVE_A_VERSION
        if name in profile.template_fields:
            return "the operator's constructor looks at the value", f"have {profile.name} use {name} only in execute()"
        if name == "params":
            return _NOT_RENDERED, "write var.value.KEY where the template says params.KEY"
        base = self._project.catalog.find("airflow.models.BaseOperator")
        if base and name in base.parameters:
            return _NOT_RENDERED, NOT_FROM_A_VARIABLE
        return (
            _NOT_RENDERED,
            f"add {name} to the template_fields of {profile.name} or a subclass, or {NOT_FROM_A_VARIABLE}",
        )

    def _given_to_base(self, given: Field, node: ast.AST) -> list[Field]:
        """The project's own operator passes the value to the constructor of a library's."""
        method = function_around(given.call)
        owner = class_around(method) if method else None
        base = self._project.classes.profile(owner.bases[0]) if owner and len(owner.bases) == 1 else None
        if owner is None or base is None or not base.is_operator:
            return []
        lineage = self._project.fact(FlowGraph).sites.lineage
        own = (task for task in self._tasks.all if isinstance(task.definition, ast.ClassDef))
        heirs = [task for task in own if owner in lineage(task.definition)]
        for task in heirs:
            if not task.profile or given.name not in task.profile.template_fields & base.template_fields:
                raise Blocked.at(node, *self._why_not_rendered(task.profile or base, given))
            if read := next(self._project.fact(EarlyReads).in_methods(task, [given.name], ["__init__"]), None):
                raise Blocked.at(read, "the operator's constructor looks at the value", "do that in execute()")
        fields = [self._of_operator(task, base, replace(given, call=task.call), node) for task in heirs]
        endings = {ending for task in heirs if task.profile for ending in task.profile.template_ext}
        return fields if endings <= set(base.template_ext) else []

    def _from_default_args(self, given: Field, node: ast.AST) -> list[Field]:
        """`default_args` goes to every operator that takes the key, so any that the same files build counts."""
        name = given.path[0] if given.path else None
        base = self._project.catalog.find("airflow.models.BaseOperator")
        if not isinstance(name, str) or base is None:
            raise Blocked.at(node, _IN_DEFAULT_ARGS, "pass it to the operators that take it")
        if name in base.parameters:
            raise Blocked.at(node, "it is a setting in default_args that Airflow does not render", NOT_FROM_A_VARIABLE)
        takers = self._takers(self._project.phases.parsing(given.call), name)
        if takers is None:
            raise Blocked.at(node, _IN_DEFAULT_ARGS, "pass it to the operators that take it")
        if not takers:
            raise Blocked.at(node, "it is a key of default_args that no operator takes", "remove the key")
        found = replace(given, name=name, path=given.path[1:])
        return [self._of_operator(task, task.profile, replace(found, call=task.call), task.call) for task in takers]

    def _find_takers(self, files: FileSet, name: str) -> list[Task] | None:
        """None if other code may read the key. A plain `@task` takes next to nothing; other flavours are not known."""
        phases, modules = self._project.phases, self._project.modules_run_by(files)
        tasks = [
            task for module in modules for task in self._tasks.in_module(module) if phases.parsing(task.call) & files
        ]
        is_read = any(node.attr == "default_args" for module in modules for node in module.nodes(ast.Attribute))
        if is_read or any(task.function and task.name not in ("task", "task.python") for task in tasks):
            return None
        operators = [task for task in tasks if not task.function and name not in task.arguments.certain]
        return [
            task
            for task in operators
            if not task.profile or not task.profile.complete or name in task.profile.parameters
        ]

    def _checked(self, found: Field, node: ast.AST, task: Task | None, attributes: tuple[str, ...] = ()) -> Field:
        project, around = self._project, found.around
        files = project.phases.parsing(found.call)
        if project.phases.may_run_in_task(found.call):
            raise Blocked.at(node, USED_IN_A_TASK, READ_IN_THE_TASK)
        if files & self._with_jinja_options:
            raise Blocked.at(node, "the DAG sets its own Jinja options or macros", "write the template yourself")
        for key in (key for key in found.path if isinstance(key, Attribute)):
            self._check_object(key, found, node)
        if task and (early := self._early_read(task, attributes)):
            raise Blocked(early)
        may_end_name = around.has_open_end and around.is_like_path and bool(found.file_endings)
        is_named_in_part = may_end_name and not around.is_whole and found.name in _FILE_FIELDS
        if is_named_in_part or (found.file_endings and around.ending.endswith(found.file_endings)):
            raise Blocked.at(node, _FILE_NAME, _NAME_THE_FILE)
        is_a_resource = found.name in rendered.NAME_A_RESOURCE and task is not None and not task.definition
        may_end_name = may_end_name and not is_a_resource
        may_name_file = may_end_name and not self._endings_near(files).isdisjoint(found.file_endings)
        return replace(found, may_name_file=may_name_file, is_native=bool(files & self._with_native_rendering))

    def _check_object(self, key: Attribute, found: Field, node: ast.AST) -> None:
        inside = rendered.RENDERED_INSIDE.get((key.library_class, key.name))
        if inside is None or inside.operator not in found.lineage:
            cure = "pass the value itself, in a dict or a list"
            raise Blocked.at(node, "it is inside an object that the operator does not render", cure)
        if not self._project.at_least(inside.since):
            cure = "Airflow {}.{} does".format(*inside.since) if self._project.target else "give --target-version"
            raise Blocked.at(node, "only later versions of the operator render inside that object", cure)

    def _find_endings(self, files: FileSet) -> frozenset[str]:
        """Airflow looks for template files beside the DAG's file, and in its `template_searchpath`."""
        project = self._project
        has_own_path = any("template_searchpath" in module.text for module in self._project.modules_run_by(files))
        folders = {project.layout.root} if has_own_path else {path.parent for path in project.phases.paths(files)}
        held = {folder: Path(folder) for folder, _ in project.workspace.file_endings}
        near = {folder for folder, path in held.items() if any(map(path.is_relative_to, folders))}
        return frozenset(ending for folder, ending in project.workspace.file_endings if folder in near)

    @cached_property
    def _rendering_set_from_outside(self) -> list[ast.Attribute]:
        """Other than by adding a field, or by taking away all file endings."""
        attributes = self._project.fact(FlowGraph).sites.attributes
        found = []
        for store in (*attributes("template_fields"), *attributes("template_ext")):
            statement = parent(store)
            if isinstance(store.ctx, ast.Store) and isinstance(statement, ast.Assign | ast.AugAssign):
                adds = isinstance(statement, ast.AugAssign) or store.attr in text_of(statement.value)
                is_harmless = adds if store.attr == "template_fields" else text_of(statement.value) in ("()", "[]")
                found += [] if is_harmless else [store]
        return found

    @cached_property
    def _with_jinja_options(self) -> FileSet:
        files = self._files_naming("jinja_environment_kwargs")
        for module in self._project.loaded_modules:
            if "user_defined_macros" in module.text and _keys_in(module) & {"var", "conn"}:
                files |= self._project.phases.running(module.scope)
        return files

    @cached_property
    def _with_native_rendering(self) -> FileSet:
        return self._files_naming("render_template_as_native_obj")

    def _files_naming(self, option: str) -> FileSet:
        files = 0
        for module in self._project.loaded_modules:
            if option in module.text and option in {*_keys_in(module), *module.strings, *_attributes_in(module)}:
                files |= self._project.phases.running(module.scope)
        return files


def _keys_in(module: Module) -> set[str | None]:
    keys = {string_value(key) for found in module.nodes(ast.Dict) for key in found.keys}
    return keys | {given.arg for given in module.nodes(ast.keyword)}


def _attributes_in(module: Module) -> set[str]:
    return {found.attr for found in module.nodes(ast.Attribute)}
