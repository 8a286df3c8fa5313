"""The codemods, in the order in which they run."""

from dagfix.rewrite.engine.codemod import Codemod
from dagfix_codemods import (
    ignore,
    imports,
    one_dag,
    preload,
    repeats,
    sensors,
    start_date,
    subdags,
    toplevel,
    variables,
)
from dagfix_codemods.upgrade import (
    airflowignore,
    apply_defaults,
    arguments,
    attributes,
    catchup,
    context,
    database,
    dataproc,
    days_ago,
    missing_variables,
    moved,
    packages,
    plugin_imports,
    printed_dates,
    pulls,
    run_values,
    schedule,
    settings,
    trigger_rules,
)

CODEMODS: tuple[Codemod, ...] = (
    Codemod(subdags.find_subdags),
    Codemod(sensors.find),
    Codemod(start_date.find),
    Codemod(variables.find, is_for_parse_time=True),
    Codemod(toplevel.find, feeds_back=True, is_for_parse_time=True),
    Codemod(repeats.find, feeds_back=True, is_for_parse_time=True),
    Codemod(imports.find, feeds_back=True, is_for_parse_time=True),
    Codemod(one_dag.find, is_for_parse_time=True),
    Codemod(preload.find, is_for_parse_time=True),
    Codemod(ignore.find, feeds_back=True, is_for_parse_time=True),
)
UPGRADE_CODEMODS: tuple[Codemod, ...] = (
    Codemod(plugin_imports.find),
    Codemod(apply_defaults.find),
    Codemod(subdags.find_subdags),
    Codemod(start_date.find),
    Codemod(days_ago.find),
    Codemod(trigger_rules.find),
    Codemod(dataproc.find),
    Codemod(arguments.find),
    Codemod(moved.find, feeds_back=True),
    # These read a schedule as Airflow 2 had it, so they come before it is rewritten.
    Codemod(context.find),
    Codemod(attributes.find, feeds_back=True),
    Codemod(printed_dates.find),
    Codemod(run_values.find),
    Codemod(pulls.find),
    Codemod(catchup.find),
    Codemod(schedule.find),
    Codemod(missing_variables.find),
    Codemod(database.find),
    Codemod(settings.find),
    Codemod(packages.find),
    Codemod(airflowignore.find),
)
EVERY_CODEMOD = tuple({codemod.name: codemod for codemod in (*CODEMODS, *UPGRADE_CODEMODS)}.values())
ONE_SETTING = {catchup.TITLE: catchup.ONE_SETTING, schedule.KEEPS_INTERVALS: schedule.ONE_SETTING}
"""By the title of a change: the setting of Airflow's that would do the same for every DAG."""
