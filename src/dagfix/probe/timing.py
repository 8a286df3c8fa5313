"""Times one parse, and samples the stack meanwhile to say where the time went."""

from __future__ import annotations

import collections
import os
import time
from types import FrameType

from . import airflow_api
from .forks import Message
from .sampler import Place, Sampler, place_of


def time_parse(file: str, forked_at: float, for_dag: str | None) -> Message:
    """With `for_dag`, as a worker parses before it runs a task of that DAG."""
    costs: dict[Place, float] = collections.defaultdict(float)
    otherwise = "finding and checking the DAGs"

    def charge(frame: FrameType | None, seconds: float) -> None:
        costs[place_of(frame) or ("airflow", otherwise, None)] += seconds

    sampler = Sampler(charge)
    if for_dag:
        os.environ["_AIRFLOW_PARSING_CONTEXT_DAG_ID"] = for_dag
    bag = airflow_api.load(file)
    loaded = sampler.clock.read() - forked_at
    if for_dag is None:
        otherwise = "serialising the DAGs"
        airflow_api.serialize(file, bag)
    sampler.stop()
    sample = {
        "seconds": sampler.clock.read() - forked_at,
        "load_seconds": loaded,
        "cpu": time.process_time() + os.times().children_user + os.times().children_system,
        "costs": [[*place, spent] for place, spent in costs.items()],
    }
    return {"sample": None if bag.import_errors else sample}
