"""The project's cluster policies, which Airflow runs on every DAG and task after a file is parsed."""

import ast
from collections.abc import Iterator

from dagfix.analysis.airflow.task import Task
from dagfix.analysis.airflow.task_code import Reach
from dagfix.analysis.flow.frames import Frames
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import ancestors, call_of, is_inside, last_name, parent

_HOOKS = ("task_policy", "dag_policy", "task_instance_mutation_hook", "policy")


class Policies:
    """Use `project.fact(Policies)`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._frames = project.fact(Frames)
        modules = (module for module in project.modules.values() if not project.layout.is_test(module.path))
        self.functions = list(dict.fromkeys(function for module in modules for function in self._hooks_in(module)))
        """From `airflow_local_settings.py`, and under `@hookimpl`."""
        self.nodes = list(Reach(project, [(one, None) for one in self.functions]).nodes) if self.functions else []
        """All the code that they can run."""

    def writes(self, name: str, task: Task | None = None) -> list[ast.expr]:
        """Each `x.name = ...` and `setattr` that may set the attribute; with a task, those that may apply to it."""
        return [node for node in self._accesses(name, task) if _is_write(node)]

    def reads(self, name: str, task: Task | None = None) -> list[ast.expr]:
        """A policy sees a field before it is rendered."""
        return [node for node in self._accesses(name, task) if not _is_write(node)]

    def _accesses(self, name: str, task: Task | None) -> Iterator[ast.expr]:
        for node in self.nodes:
            match node:
                case ast.Attribute(attr=attribute) if attribute == name and not call_of(node):
                    pass
                case ast.Call(func=ast.Name(id="getattr" | "setattr"), args=[_, key, *_]):
                    if not any(text == name or not isinstance(text, str) for text in self._frames.literals(key)):
                        continue
                case _:
                    continue
            if task is None or not self._is_for_other_classes(node, task):
                yield node

    def _is_for_other_classes(self, node: ast.AST, task: Task) -> bool:
        """It is under an `if isinstance(...)` that the task fails."""
        for outer in ancestors(node):
            if isinstance(outer, ast.If) and any(is_inside(node, statement) for statement in outer.body):
                is_all = isinstance(outer.test, ast.BoolOp) and isinstance(outer.test.op, ast.And)
                tests = outer.test.values if is_all and isinstance(outer.test, ast.BoolOp) else [outer.test]
                if any(self._rules_out(test, task) for test in tests):
                    return True
        return False

    def _rules_out(self, test: ast.expr, task: Task) -> bool:
        match test:
            case ast.Call(func=ast.Name(id="isinstance"), args=[_, classes]) if task.profile and task.profile.complete:
                profiles = map(self._project.classes.profile, getattr(classes, "elts", [classes]))
                return all(
                    profile and profile.is_operator and not task.is_a(profile.name) and not task.is_mapped
                    for profile in profiles
                )
        return False

    def _hooks_in(self, module: Module) -> Iterator[Function]:
        if "airflow_local_settings" in (module.path.stem, module.path.parent.name):
            for name in _HOOKS:
                symbol = module.scope.symbols.get(name) or self._project.names.from_star(module, name)
                for binding in symbol.bindings if symbol else ():
                    origin = self._project.names.definition(binding)
                    values = origin.bindings if origin else [binding]
                    found = (value for one in values for value, _ in self._frames.values(one))
                    yield from (value for value in found if isinstance(value, Function))
        for function in module.functions if "hookimpl" in module.text else ():
            decorators = [last_name(getattr(part, "func", part)) for part in function.decorator_list]
            if function.name in _HOOKS and "hookimpl" in decorators:
                yield function


def _is_write(node: ast.expr) -> bool:
    if isinstance(node, ast.Call):
        return last_name(node.func) == "setattr"
    outer = parent(node)
    changed = outer if isinstance(outer, ast.Subscript) and outer.value is node else node
    return not isinstance(getattr(changed, "ctx", None), ast.Load)
