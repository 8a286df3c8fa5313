"""The oldest Airflow that has all the modules that the project imports."""

import re
from collections.abc import Iterable

from dagfix.project.source import Source

_SINCE = {
    (2, 0): "decorators utils.task_group hooks.base sensors.base operators.subdag operators.python operators.bash",
    (2, 2): "timetables models.param",
    (2, 3): "operators.empty",
    (2, 4): "datasets",
    (2, 6): "notifications",
    (3, 0): "sdk",
}
_BY_MODULE = {module: version for version, modules in _SINCE.items() for module in modules.split()}
# Not an indented import, which may be one side of a `try` that supports two versions.
_IMPORT = re.compile(rf"\nfrom airflow\.({'|'.join(_BY_MODULE)})[. ]")


def oldest_possible(sources: Iterable[Source]) -> tuple[int, int]:
    found = (_BY_MODULE.get(module, (1, 0)) for source in sources for module in _IMPORT.findall("\n" + source.text))
    return max(found, default=(1, 0))
