"""The two rewrites of a read: a template, and a read on first use. One change may need both."""

import ast
from collections.abc import Sequence
from typing import Any

from dagfix.analysis.airflow.lookups import Read
from dagfix.analysis.airflow.processes import FileSet
from dagfix.analysis.flow.constants import Constant, constant_holding
from dagfix.analysis.measured import Measured
from dagfix.analysis.project import Project
from dagfix.analysis.python.caught_errors import only_raises
from dagfix.analysis.python.tree import ancestors, function_around, keyword, parent, statement_of, text_of
from dagfix.rewrite.edit import Editor
from dagfix.rewrite.engine.change import Change
from dagfix.rewrite.engine.codemod import Blocked
from dagfix.rewrite.engine.saving import Saving
from dagfix.rewrite.engine.wording import dag_files
from dagfix.words import counted, some
from dagfix_codemods.first_use.plan import Plan, plan
from dagfix_codemods.first_use.write import write_plan
from dagfix_codemods.variables.labels import label_shared
from dagfix_codemods.variables.obstacles import READ_IN_THE_TASK
from dagfix_codemods.variables.templates import templates_for
from dagfix_codemods.variables.tracing import Flow
from dagfix_codemods.variables.writing import write_templates


def subject_of(read: Read) -> str:
    holder, function = constant_holding(read.call), function_around(read.call)
    calls = (outer for outer in ancestors(read.call) if isinstance(outer, ast.Call))
    task_id = next(filter(None, (keyword(call, "task_id") for call in calls)), None)
    place = text_of(task_id) if task_id else holder.symbol.name if holder else function.name if function else "the file"
    return f"{text_of(read.key_node or read.call)} in {place}"


def read_later(project: Project, holder: Constant, reads: Sequence[Read]) -> Change:
    planned = plan(project, holder)
    editor = Editor(project)
    how = write_plan(editor, planned)
    what = holder.symbol.name if len(reads) > 1 or constant_holding(reads[0].call) != holder else reads[0].label
    is_dead = planned.deferred[0].is_dead
    return editor.change(
        holder.statement,
        holder.symbol.name,
        f"Remove {holder.symbol.name}, which nothing uses" if is_dead else f"Read {what} {how}",
        **gain(project, reads, planned.spared, is_still_read=not is_dead),
        caveat=planned.caveat,
    )


def templated(project: Project, read: Read) -> Change:
    found, editor = templates_for(project, read), Editor(project)
    write_templates(editor, found.written(project))
    spared, caveat, title = project.phases.parsing(read.call), found.caveat(project), ""
    planned = None
    if found.holder:
        try:
            planned = plan(project, found.holder, found.flow.settled, found.flow.staying)
        except Blocked as blocked:
            raise Blocked(found.flow.main_obstacle) if found.flow.obstacles else blocked from None
        _check_staying(project, planned, found.flow)
        how = write_plan(editor, planned)
        spared, caveat = planned.spared, caveat or planned.caveat
        title = "" if planned.deferred[0].is_dead else f", and {how} elsewhere"
    elif found.flow.obstacles:
        raise Blocked(found.flow.main_obstacle)
    label_shared(editor, found.flow.holders, planned.deferred if planned else ())
    return editor.change(
        read.call,
        subject_of(read),
        f"Read {read.label} in a template{title}",
        **gain(project, [read], spared),
        caveat=caveat,
        templated_keys=found.unrendered_keys(project),
    )


def try_around(read: Read) -> ast.Try | None:
    """One that only raises, and only assigns or returns the results of calls such as this read."""
    block = parent(statement_of(read.call))
    if not isinstance(block, ast.Try) or not only_raises(block) or block.orelse or block.finalbody:
        return None
    values = [one.value if isinstance(one, ast.Assign | ast.AnnAssign | ast.Return) else None for one in block.body]
    return block if read.call in values and all(isinstance(value, ast.Call) for value in values) else None


def templated_without_try(project: Project, block: ast.Try, reads: Sequence[Read]) -> Change | None:
    """Once all that it holds are templates, nothing in it can fail."""
    editor, found = Editor(project), [templates_for(project, read) for read in reads]
    if len(reads) != len(block.body) or any(one.flow.obstacles or one.caveat(project) for one in found):
        return None
    write_templates(editor, [site for one in found for site in one.written(project)])
    editor.replace(block, editor.keep_statements(block.body))
    label_shared(editor, {holder for one in found for holder in one.flow.holders}, ())
    return editor.change(
        reads[0].call,
        subject_of(reads[0]),
        f"Read {some([read.label for read in reads], 3)} in a template",
        **gain(project, reads, project.phases.parsing(reads[0].call)),
        templated_keys=tuple(key for one in found for key in one.unrendered_keys(project)),
    )


def gain(project: Project, reads: Sequence[Read], files: FileSet, is_still_read: bool = True) -> dict[str, Any]:
    """The fields of a change that say what it saves, and what it costs."""
    count, measured = files.bit_count(), [project.fact(Measured).work(read.call, files) for read in reads]
    lookups = sum((work and work.own_lookups) or count for work in measured)
    may_fail = is_still_read and any(read.default is None for read in reads)
    return {
        "gain": f"{counted(len(reads), 'read')} fewer in each parse of {dag_files(count)}",
        "saves": Saving.of_work(
            count, sum(work.seconds for work in measured if work) if project.costs else None, lookups
        ),
        "effect": "A missing Variable or Connection now fails the task, not the file" if may_fail else "",
    }


def _check_staying(project: Project, planned: Plan, flow: Flow) -> None:
    """In `f"{A}/{A[:3]}"`, one use would do with the template, but the other would cut it."""
    for deferred in planned.deferred:
        for reference in project.names.references(deferred.constant.symbol):
            if reference not in flow.carrying and constant_holding(reference) in flow.staying:
                raise Blocked.at(reference, "Python code computes with the value", READ_IN_THE_TASK)
