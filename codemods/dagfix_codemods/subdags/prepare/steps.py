"""The preparations that might help an operator which is left."""

import ast
from collections.abc import Iterator
from contextlib import suppress

from dagfix.analysis.flow.inlining import CannotBeSpelt
from dagfix.rewrite.engine.change import Change
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.subdags.find.program import Program
from dagfix_codemods.subdags.prepare.children import bind_tasks, from_decorator, from_self
from dagfix_codemods.subdags.prepare.functions import class_to_function, copy_factory, name_the_parent
from dagfix_codemods.subdags.prepare.inlining import inline_dag_helper, inline_wrapper

_STEPS = (
    class_to_function,
    name_the_parent,
    inline_dag_helper,
    from_decorator,
    from_self,
    bind_tasks,
    copy_factory,
    inline_wrapper,
)


def preparations(program: Program, operator: ast.Call) -> Iterator[Change]:
    """The smallest first."""
    for step in _STEPS:
        with suppress(Blocked, CannotBeSpelt):
            if change := step(program, operator):
                yield change
