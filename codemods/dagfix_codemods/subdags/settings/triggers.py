"""How the parent's runs start. A SubDAG's own run was always a scheduled one, with only the operator's conf."""

import ast

from dagfix.analysis.flow.strings import HOLE
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import keyword, string_value
from dagfix_codemods.subdags.find.families import Site
from dagfix_codemods.subdags.ids.patterns import overlap
from dagfix_codemods.subdags.settings.dag_arguments import SCHEDULES


def runs_by_hand(site: Site) -> bool:
    """Whether the project shows runs of the parent that no clock starts."""
    schedules = [value for value, _ in site.parent_argument(*SCHEDULES)]
    is_untimed = any(
        isinstance(one, ast.List) or (isinstance(one, ast.Constant) and string_value(one) is None) for one in schedules
    )
    return is_untimed or bool(_triggers(site) or conf_keys(site))


def conf_keys(site: Site) -> set[str]:
    """Those that the project shows a run of the parent to be given. `HOLE` may be any."""
    mappings = site.program.mappings
    found = {(*path, HOLE)[2] for path, _ in site.parent_dag.reads if path[:2] == ("dag_run", "conf")}
    given = [value for value, _ in site.parent_argument("params")]  # the form that triggers a run sends them back
    given += filter(None, (keyword(call, "conf") for call in _triggers(site)))
    for entries in map(mappings.entries, given):
        found |= {*entries.values, *[HOLE] * bool(entries.unreadable)}
    return {HOLE if key in ("items", "keys", "values", "get") else key for key in found}


def _triggers(site: Site) -> list[ast.Call]:
    calls = site.program.project.fact(_trigger_calls)
    return [call for call, dag in calls.items() if overlap(site.program.texts(dag) - {HOLE}, site.parent_ids)]


def _trigger_calls(project: Project) -> dict[ast.Call, ast.expr]:
    modules = (module for module in project.loaded_modules if "trigger_dag_id" in module.text)
    calls = (call for module in modules for call in module.nodes(ast.Call))
    return {call: dag for call in calls if (dag := keyword(call, "trigger_dag_id"))}
