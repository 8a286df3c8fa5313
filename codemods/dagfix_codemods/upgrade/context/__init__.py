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

The `_nodash` forms follow. It finds them in strings and template files, in the parameters of a callable, and wherever
the context goes: through `**kwargs`, helpers in other files, callbacks, `execute` and `get_current_context`.

## Why

The file loads, and then the template fails, the callable misses an argument, or `.get` gives `None`.

## What it leaves

`conf`; `prev_ds` and its kin where the runs are not evenly spaced; and code that reads the key both from the context
and from a dict of your own. It also lists each use of a date in a DAG that only assets start, since such a run no
longer has one.

A read from something whose origin cannot be seen is a decision. So is a template that no task is seen to get, if the
project renders Jinja itself.

## Safety

The values are those that Airflow 2 worked out. On Airflow 3, a run that is triggered with no logical date has none of
these keys, nor `ds`.
"""

from collections.abc import Iterator

from dagfix.analysis.project import Project
from dagfix.rewrite.engine.change import Change, Skip
from dagfix_codemods.upgrade.context.in_python import GONE, python_fixes
from dagfix_codemods.upgrade.context.keys import DATED, REMOVED, NoReplacement, replacement, title_for
from dagfix_codemods.upgrade.contexts import Contexts
from dagfix_codemods.upgrade.dags import Kind, dags_in, kinds_of_dag
from dagfix_codemods.upgrade.fixes import changes, crosses_to_3, left, modules_with
from dagfix_codemods.upgrade.templates import TemplateFix, Templates, template_changes

_NO_DATE = "a run that an asset starts has no logical date", "Use dag_run.run_after."


def find(project: Project) -> Iterator[Change | Skip]:
    if crosses_to_3(project):
        yield from changes(project, python_fixes(project))
        yield from template_changes(_template_fixes(project))
        yield from _without_a_date(project)


def _template_fixes(project: Project) -> Iterator[TemplateFix | Skip]:
    for rendered in project.fact(Templates).with_words(REMOVED):
        template = rendered.template
        for key in sorted(template.words & (REMOVED - {"conf"})) if not template.is_readable else ():
            cure = "See 'dagfix explain context' for what replaces it."
            yield rendered.left(template.text.index(key), f"A template that cannot be read has {key}", GONE, cure)
        for node in (node for node in template.uses if node.name in REMOVED):
            try:
                new = replacement(project, node.name, rendered.dags)
            except NoReplacement as missing:
                yield rendered.left(node.start, f"The context has no {node.name}", GONE, str(missing))
                continue
            is_shadowed = not template.assigned.isdisjoint((node.name, *new.needs))
            caveat = "the template also sets a name that is involved" if is_shadowed else new.caveat
            yield TemplateFix.of(rendered, node, new.in_jinja, title_for(node.name), caveat)


def _without_a_date(project: Project) -> Iterator[Skip]:
    dags = (dag for module in modules_with(project, "schedule") for dag in dags_in(project, module))
    started_by_assets = {dag for dag in dags if Kind.ASSETS in kinds_of_dag(project, dag)}
    for key in DATED if started_by_assets else ():
        reads = (read for read in project.fact(Contexts).reads(key) if read.dags & started_by_assets)
        yield from (left(read.node, f"The task reads {key}", *_NO_DATE) for read in reads)
    for rendered in project.fact(Templates).with_words(DATED) if started_by_assets else ():
        uses = (node for node in rendered.template.uses if node.name in DATED and rendered.dags & started_by_assets)
        yield from (rendered.left(node.start, f"The task reads {node.name}", *_NO_DATE) for node in uses)
