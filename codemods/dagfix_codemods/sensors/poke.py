"""What goes into a sensor's pokes: the project's code that they run, and the values and templates that they get."""

import ast
from collections.abc import Iterator
from functools import cached_property

from dagfix.analysis.airflow.jinja import Template, template_files, templates_in
from dagfix.analysis.airflow.task_code import Code, EntryPoint, Reach, entry_points, given_to_bases, is_callback
from dagfix.analysis.flow.callsites import CallSites
from dagfix.analysis.flow.effects import Effect, Effects
from dagfix.analysis.flow.frames import Bound
from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import class_around, function_around, inner_scope, module_of, parent, scope_of
from dagfix_codemods.sensors.sites import Sensor

_BASE_CLASS = "airflow.sensors.base.BaseSensorOperator"
_OUTSIDE_POKES = ("execute", "execute_complete", "pre_execute", "post_execute", "on_kill")
_RENDERING = ("render_template_fields", "render_template", "prepare_template", "get_template_env")
_FOR_TEMPLATES = ("params", "user_defined_macros", "user_defined_filters")


class Poke:
    def __init__(self, sensor: Sensor) -> None:
        self.sensor = sensor
        self.project = sensor.project

    @cached_property
    def entries(self) -> list[EntryPoint]:
        found = dict.fromkeys(entry for task in self.sensor.tasks for entry in entry_points(task))
        return [entry for entry in found if self._is_for_pokes(entry.role)]

    @cached_property
    def templates(self) -> list[Template]:
        nodes, files = self._reach.nodes, self.project.fact(template_files)
        modules = dict.fromkeys(module_of(node) for node in nodes if hasattr(node, "scope"))
        written = (template for module in modules for template in module.fact(templates_in) if template.home in nodes)
        return [*written, *(files[path] for path in self._reach.templates)]

    @cached_property
    def rendering(self) -> list[ast.AST]:
        """The params, macros and filters that its templates use, with all that goes into them."""
        mappings = self.project.fact(Mappings)
        words = frozenset().union(*(template.words for template in self.templates))
        words |= {node.value for one in self.templates for node in one.nodes if node.kind == "Const"}
        owners = [self.sensor.settings, *map(mappings.keywords, self.sensor.dags.found)] if words else []
        offered = (mappings.nested(owner, key).values for owner in owners for key in _FOR_TEMPLATES)
        starts: list[Bound] = [
            (value, None) for values in offered for name in values if name in words for value in values[name]
        ]
        starts += [(method, None) for method in self._methods if method.name in _RENDERING]
        return list(Reach(self.project, starts, whole_objects=False).nodes)

    def mentions(self, attribute: str) -> bool:
        in_code = any(isinstance(node, ast.Attribute) and node.attr == attribute for node in self.nodes)
        return in_code or any(attribute in template.words for template in self.templates)

    @property
    def ignores_timeout(self) -> bool:
        """Its own `execute` replaces the loop of pokes, which is what looks at the timeout."""
        named = {node.attr for method in self._methods for node in ast.walk(method) if isinstance(node, ast.Attribute)}
        has_own_execute = any(method.name == "execute" for method in self._methods)
        return has_own_execute and named.isdisjoint(("execute", "timeout"))

    def has_macro(self, name: str) -> bool:
        """Whether the project shows what a DAG's own macro is."""
        mappings = self.project.fact(Mappings)
        macros = [mappings.nested(mappings.keywords(dag), "user_defined_macros") for dag in self.sensor.dags.found]
        return bool(macros) and all(name in entries.values for entries in macros)

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """All of it, whether it is evaluated in the parse, in rendering or in a poke."""
        return [node for node in (*self._reach.nodes, *self.rendering) if hasattr(node, "scope")]

    @cached_property
    def code(self) -> list[Code]:
        """The functions that a poke may run."""
        phases, entries = self.project.phases, [entry.code for entry in self.entries]
        functions = (node for node in self._reach.nodes if isinstance(node, Code) and (entries or self._methods))
        return [
            code
            for code in functions
            if code in entries or not phases.running(inner_scope(code)) or phases.may_run_in_task(_first_part(code))
        ]

    @cached_property
    def running(self) -> list[ast.AST]:
        """The nodes of `code`."""
        units = set(self.code)
        return [node for node in self.nodes if scope_of(node).unit.node in units]

    @cached_property
    def effects(self) -> list[Effect]:
        """Of `code`."""
        return [effect for code in self.code for effect in self.project.fact(Effects).direct(code).effects]

    @cached_property
    def _reach(self) -> Reach:
        starts = [*self._arguments(), *(entry.code for entry in self.entries if entry.code), *self._for_base_class()]
        return Reach(self.project, [(node, None) for node in starts], whole_objects=False)

    @cached_property
    def _methods(self) -> list[Function]:
        """Of the project's own class."""
        own = self.sensor.definition
        lineage = self.project.fact(CallSites).lineage(own) if isinstance(own, ast.ClassDef) else []
        return [member for owner in lineage for member in owner.body if isinstance(member, Function)]

    def _for_base_class(self) -> Iterator[ast.AST]:
        """A library's `poke` may use any method or attribute that a subclass gives it."""
        profile = self.sensor.profile
        library = (facts for variant in profile.variants for facts in variant.additions) if profile else ()
        own = {owner.name for method in self._methods if (owner := class_around(method))}
        used = {
            name for facts in library if facts.name not in own for one in facts.methods.values() for name in one.uses
        }
        yield from (method for method in self._methods if method.name in used and method.name not in _OUTSIDE_POKES)
        for name in sorted(used) if self._methods else ():
            for store in self.project.fact(CallSites).attributes(name):
                if isinstance(store.ctx, ast.Store) and function_around(store) in self._methods:
                    yield from filter(None, [getattr(parent(store), "value", None)])

    def _arguments(self) -> list[ast.expr]:
        sensor = self.sensor
        taken = sensor.profile.parameters if sensor.profile else {}
        keys = (key for key in sensor.settings.values if key in sensor.given.values or key in taken)
        given = [(key, value) for key in keys for value in sensor.settings.values[key]]
        given += given_to_bases(sensor.tasks[0])
        inputs = (value for task in sensor.tasks for value in task.inputs)
        return [*(value for key, value in given if self._is_for_pokes(key)), *inputs]

    def _is_for_pokes(self, key: str) -> bool:
        """Airflow's own arguments are not, though a timeout or params are read anew for each."""
        base = self.project.catalog.find(_BASE_CLASS)
        is_airflows = key in ("dag", "task_group", "default_args") or (base is not None and key in base.parameters)
        return key in ("timeout", "params") or not (is_airflows or is_callback(key) or key in _OUTSIDE_POKES)


def _first_part(code: Code) -> ast.AST:
    return code.body[0] if isinstance(code.body, list) else code.body
