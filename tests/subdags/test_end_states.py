"""Random SubDAG graphs end the same way as groups. SUBDAG_SEEDS=100:300 runs those seeds instead of the usual few."""

import os

import pytest

from cases import rewrite, write_files
from subdags.random_dags import OUTCOMES, Graph

FIRST, LAST = map(int, os.environ.get("SUBDAG_SEEDS", "0:5").split(":"))
BATCH, RUNS_PER_GRAPH = 20, 3
FAILED = {"failed", "upstream_failed"}


def depends_on_timing(run):
    """An all_success task behind both a skip and a failure takes the state of whichever Airflow sees first."""
    tasks = run["tasks"]
    upstreams = (
        {tasks[name]["state"] for name in task["upstream"]} for task in tasks.values() if task["rule"] == "all_success"
    )
    return any("skipped" in states and states & FAILED for states in upstreams)


def ending(run, names):
    """A task that did not run has no state at all if its SubDAG never started."""
    states = {name: run["tasks"].get(name, {}).get("state") for name in names}
    return run["state"], {
        name: (state, name in run["order"])
        for name, state in states.items()
        if state in ("success", "failed") or name in run["order"]
    }


@pytest.mark.airflow
@pytest.mark.parametrize("start", range(FIRST, LAST, BATCH))
def test_same_end_states(start, tmp_path, schedule):
    graphs = [Graph(seed) for seed in range(start, min(start + BATCH, LAST))]
    files = {"dags/outcomes.py": OUTCOMES} | {f"dags/{graph.dag_id}.py": graph.text for graph in graphs}
    old, new = write_files(tmp_path / "old", files), write_files(tmp_path / "new", files)
    changed = rewrite(new, ["subdags"]).changed
    migrated = [graph for graph in graphs if new / "dags" / f"{graph.dag_id}.py" in changed]
    runs = [(graph.dag_id, graph.outcomes()) for graph in migrated for _ in range(RUNS_PER_GRAPH)]

    compared = 0
    for run, before, after in zip(runs, schedule(old / "dags", runs), schedule(new / "dags", runs), strict=True):
        if not depends_on_timing(before):
            both = after["tasks"] | before["tasks"]
            names = [name for name, task in both.items() if name[1:].isdigit() and task["class"] != "SubDagOperator"]
            assert ending(after, names) == ending(before, names), run
            compared += 1
    print(f"{len(migrated)} of {len(graphs)} graphs migrated, {compared} of {len(runs)} runs compared")
    assert compared >= len(graphs)
