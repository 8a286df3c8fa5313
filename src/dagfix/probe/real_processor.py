"""Runs Airflow's own DAG processor on an empty DAG, to learn what it spends on a file beyond load and serialising.

That is a fresh database connection or channel, log files, the write to the database, and the end of the process.
"""

from __future__ import annotations

import inspect
import json
import os
import resource
from typing import Any

from . import airflow_api
from .airflow_api import find
from .forks import Channel

# The first ones write the DAG to the database, and import what the processor imports late.
_WARM_UP = 2


def time_empty_dag(file: str, samples: int, channel: Channel) -> None:
    """Answers with the CPU time of this process and its children from one fork to the next, and ends."""
    marks: list[float] = []
    processor = os.getpid()

    def mark() -> None:
        if os.getpid() == processor:
            usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
            marks.append(sum(usage.ru_utime + usage.ru_stime for usage in usages))
            if len(marks) > _WARM_UP + samples:
                spent = [end - start for start, end in zip(marks[_WARM_UP:], marks[_WARM_UP + 1 :])]
                channel.send({"real_processor": spent if _has_a_dag() else None})
                os._exit(0)

    os.register_at_fork(before=mark)
    if airflow_api.is_airflow_2():
        _run_file_processors(file)
    else:
        _run_manager(file)


def _run_file_processors(file: str) -> None:
    _set("core", min_serialized_dag_update_interval="0")  # as it is after 30 s
    _create_permission_tables()
    processor = find(
        "airflow.dag_processing.processor:DagFileProcessorProcess", "airflow.jobs.scheduler_job:DagFileProcessorProcess"
    )
    known: dict[str, Any] = {"file_path": file, "dag_directory": os.path.dirname(file), "callback_requests": []}
    arguments = {name: known.get(name) for name in inspect.signature(processor).parameters}
    while True:
        process = processor(**arguments)
        process.start()
        process._process.join()
        if not process.done:
            return


def _create_permission_tables() -> None:
    """Writing a new DAG makes its permissions."""
    models = find(
        "airflow.providers.fab.auth_manager.models",
        "airflow.auth.managers.fab.models",
        "airflow.www.fab_security.sqla.models",
    )
    if models:
        models.Model.metadata.create_all(find("airflow.settings").engine)


def _run_manager(file: str) -> None:
    bundle = {
        "name": "dags-folder",
        "classpath": "airflow.dag_processing.bundles.local.LocalDagBundle",
        "kwargs": {"path": os.path.dirname(file)},
    }
    _set("dag_processor", dag_bundle_config_list=json.dumps([bundle]), min_file_process_interval="0")
    _set("core", min_serialized_dag_update_interval="0")
    airflow_api.create_tables()
    find("airflow.dag_processing.manager:DagFileProcessorManager")(max_runs=-1).run()


def _has_a_dag() -> bool:
    """Otherwise the processor has failed early, and its time says nothing."""
    with find("airflow.utils.session:create_session")() as session:
        return bool(session.execute(find("sqlalchemy:text")("SELECT count(*) FROM serialized_dag")).scalar())


def _set(section: str, **options: str) -> None:
    os.environ.update({f"AIRFLOW__{section}__{name}".upper(): value for name, value in options.items()})
