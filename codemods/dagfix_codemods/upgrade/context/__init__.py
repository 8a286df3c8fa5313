"""Replaces the keys that Airflow 3 took out of a task's context, in Python and in Jinja.

## What it does

| Was | Becomes |
|---|---|
| `execution_date` | `logical_date` |
| `yesterday_ds`, `tomorrow_ds` | `logical_date`, a day earlier or later |
| `next_execution_date`, `next_ds` | `data_interval_end`; for a manual run, `logical_date` as before |
| `prev_execution_date`, `prev_ds` | `logical_date` less one interval; for a manual run, `logical_date` as before |
| `prev_execution_date_success` | `prev_data_interval_start_success` |
| `triggering_dataset_events` | `triggering_asset_events` |
| `end_date`, `END_DATE` and `latest_date` of 1.10 | `ds` |

The `_nodash` forms follow. It finds them in strings and template files, in the parameters of a callable, and wherever
the context goes: through `**kwargs`, helpers in other files, callbacks, `execute` and `get_current_context`.

## Why

The file loads, and then the template fails, the callable misses an argument, or `.get` gives `None`.

## What it leaves

`conf` and `test_mode`; `prev_ds` and its kin where the runs are not evenly spaced on the DAG's calendar; `next_ds` with
a trigger timetable; a key that is not written where it is read; and code that reads the key both from the context and
from a dict of your own. It also lists each use of a date in a DAG that only assets start, since such a run no
longer has one.

A read from something whose origin cannot be seen is a decision. So is a template that no task is seen to get, if the
project renders Jinja itself.

## Safety

The values are those that Airflow 2 worked out. On Airflow 3, a run that is triggered with no logical date has none of
these keys, nor `ds`.
"""

import ast
import re
from collections.abc import Iterator

from dagfix.analysis.flow.graph import FlowGraph
from dagfix.analysis.flow.strings import HOLE, String, whole_string
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import last_name, module_of
from dagfix.rewrite.engine.change import Change, Skip
from dagfix_codemods.upgrade.context.in_python import GONE, python_fixes
from dagfix_codemods.upgrade.context.keys import DATED, EVERYDAY_WORDS, NoReplacement, removed, replacement, title_for
from dagfix_codemods.upgrade.contexts import Contexts
from dagfix_codemods.upgrade.dags import Kind, dags_in, kinds_of_dag, schedule_values
from dagfix_codemods.upgrade.fixes import changes, crosses_to_3, left, modules_with
from dagfix_codemods.upgrade.templates import Rendered, TemplateFix, Templates, template_changes

_NO_DATE = "a run that an asset starts has no logical date", "Use dag_run.run_after."


def find(project: Project) -> Iterator[Change | Skip]:
    if crosses_to_3(project):
        yield from changes(project, python_fixes(project))
        yield from template_changes(_template_fixes(project))
        yield from _without_a_date(project)
        yield from _in_pieces(project)


def _template_fixes(project: Project) -> Iterator[TemplateFix | Skip]:
    gone = removed(project)
    for rendered in project.fact(Templates).with_words(gone):
        template = rendered.template
        for key in sorted(template.words & (gone - EVERYDAY_WORDS)) if not template.is_readable else ():
            cure = "See 'dagfix explain context' for what replaces it."
            yield rendered.left(template.text.index(key), f"A template that cannot be read has {key}", GONE, cure)
        for node in (node for node in template.uses if node.name in gone):
            if node.name in EVERYDAY_WORDS and not rendered.tasks:
                continue
            try:
                new = replacement(project, node.name, _dags_of(project, rendered))
            except NoReplacement as missing:
                yield rendered.left(node.start, f"The context has no {node.name}", GONE, str(missing))
                continue
            is_shadowed = not template.assigned.isdisjoint((node.name, *new.needs))
            caveat = "the template also sets a name that is involved" if is_shadowed else new.caveat
            yield TemplateFix.of(rendered, node, new.in_jinja, title_for(node.name), caveat)


def _dags_of(project: Project, rendered: Rendered) -> set[ast.expr | None]:
    """A helper's task is in many DAGs, but gets this string only in those whose file loads it."""
    home = rendered.template.home
    if not isinstance(home, ast.expr):
        return rendered.dags
    loads = (loaded for loaded in map(project.loads, project.dag_files) if module_of(home).path in loaded)
    near = frozenset().union(*loads)
    return {dag for dag in rendered.dags if dag is None or module_of(dag).path in near} or rendered.dags


def _in_pieces(project: Project) -> Iterator[Skip]:
    """A key as a string of its own, which a helper puts between the braces."""
    gone, graph = removed(project) - EVERYDAY_WORDS, project.fact(FlowGraph)
    for node in (node for module in modules_with(project, *gone) for node in module.nodes(ast.Constant)):
        key = re.split(r"[ .|]", node.value)[0] if isinstance(node.value, str) else ""
        for holder in graph.holders(node)[1:] if key in gone else ():
            whole = whole_string(holder) if isinstance(holder, ast.expr) else None
            if whole and re.search(rf"\{{\{{\s*{HOLE}", String.of(whole).text):
                yield left(
                    node, f"The context has no {key}", GONE, "See 'dagfix explain context' for what replaces it."
                )
                break


def _assets_may_start(project: Project, dag: ast.expr) -> bool:
    values = schedule_values(project, dag)
    is_mixed = any(isinstance(one, ast.Call) and last_name(one.func).endswith("OrTimeSchedule") for one in values)
    return is_mixed or Kind.ASSETS in kinds_of_dag(project, dag)


def _without_a_date(project: Project) -> Iterator[Skip]:
    dags = (dag for module in modules_with(project, "schedule") for dag in dags_in(project, module))
    started_by_assets = {dag for dag in dags if _assets_may_start(project, dag)}
    for key in DATED if started_by_assets else ():
        reads = (read for read in project.fact(Contexts).reads(key) if read.dags & started_by_assets)
        yield from (left(read.node, f"The task reads {key}", *_NO_DATE) for read in reads)
    for rendered in project.fact(Templates).with_words(DATED) if started_by_assets else ():
        uses = (node for node in rendered.template.uses if node.name in DATED and rendered.dags & started_by_assets)
        yield from (rendered.left(node.start, f"The task reads {node.name}", *_NO_DATE) for node in uses)
