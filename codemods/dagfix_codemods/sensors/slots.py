"""Where the slot that a waiting sensor holds keeps other tasks out."""

from collections.abc import Iterator

from dagfix.analysis.airflow.ids import Ids
from dagfix.analysis.airflow.task import Task
from dagfix.analysis.airflow.tasks import Tasks
from dagfix.analysis.flow.durations import seconds
from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.flow.strings import HOLE, may_equal
from dagfix.analysis.project import Project
from dagfix_codemods.sensors.settings import Settings
from dagfix_codemods.sensors.sites import Sensor, may_be_sensor

_TASK_LIMITS = ("max_active_tis_per_dag", "max_active_tis_per_dagrun", "task_concurrency")
_DAG_LIMITS = ("max_active_tasks", "concurrency")


def slot_as_a_lock(sensor: Sensor, settings: Settings) -> Iterator[str]:
    """A pool of sensors alone only limits how many poke at once, as it still will."""
    project = sensor.project
    for pool in sorted({pool for task in sensor.tasks for pool in _pools(task)}):
        name = "its pool" if HOLE in pool else f"pool {pool!r}"
        if any(may_equal(pool, other) for other in project.fact(_pools_of_other_tasks)):
            yield f"its slot in {name} may keep other tasks out while it waits, and would be free between pokes"
        elif settings.numbers("pool_slots") != {1}:
            yield f"it takes several slots of {name} while it waits, which would be free between pokes"
    for limit in _TASK_LIMITS:
        if settings.may_be_true(limit):
            yield f"{limit} lets only so many wait at once, and would not count it between pokes"
    for given in map(project.fact(Mappings).keywords, sensor.dags.found):
        for limit in _DAG_LIMITS:
            if any(1 in (seconds(project, value) or ()) for value in given.values.get(limit, ())):
                yield f"with {limit}=1 no other task of its DAG runs while it waits, and one could between pokes"


def _pools(task: Task) -> set[str]:
    ids = task.project.fact(Ids)
    return {text for node in task.settings.values.get("pool", ()) for text in ids.texts(node)} - {
        "None",
        "default_pool",
    }


def _pools_of_other_tasks(project: Project) -> set[str]:
    working = (task for task in project.fact(Tasks).all if not may_be_sensor(task) and not task.is_empty)
    return {pool for task in working for pool in _pools(task)}
