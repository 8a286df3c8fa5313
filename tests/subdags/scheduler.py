"""Runs in Airflow 2: `scheduler.py FOLDER RUNS.json RESULTS.json`.

Airflow's own rules say what is ready, and the tasks really run, one at a time. Each run is [dag_id, outcomes].
"""

import json
import os
import sys
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from airflow.models import DagBag, DagRun
from airflow.models.serialized_dag import SerializedDagModel
from airflow.utils.session import create_session
from airflow.utils.timezone import datetime


def ready_tasks(bag):
    """Of every run that has not ended; None when there is no such run."""
    ready = []
    with create_session() as session:
        runs = DagRun.find(state="running", session=session)
        for run in runs:
            run.dag = bag.dags[run.dag_id]
            schedulable, _ = run.update_state(session=session, execute_callbacks=False)
            run.schedule_tis(schedulable, session=session)
            ready += run.get_task_instances(state=["scheduled"], session=session)
    return sorted(ready, key=lambda instance: instance.task_id) if runs else None


def start(instance):
    """A SubDagOperator waits for tasks that are yet to run, so it gets a process of its own."""
    waits = instance.task.task_type == "SubDagOperator"
    instance.set_state("running")
    if waits and os.fork():
        return
    with suppress(Exception):  # the task's state tells
        instance._run_raw_task()
    if waits:
        os._exit(0)


def run_dag(bag, dag, date):
    dag.create_dagrun(state="running", run_type="scheduled", execution_date=date, data_interval=(date, date))
    order = []
    idle = 0
    while idle < 20 and (ready := ready_tasks(bag)) is not None:
        # A run that depends on a failed one never ends.
        idle = (
            0
            if ready or any(run.get_task_instances(state=["running"]) for run in DagRun.find(state="running"))
            else idle + 1
        )
        for instance in ready:
            instance.refresh_from_db()
            if instance.state == "scheduled":
                instance.refresh_from_task(bag.dags[instance.dag_id].get_task(instance.task_id))
                order.append(instance.task_id.rpartition(".")[2])
                start(instance)
        time.sleep(0 if ready else 0.05)
    with suppress(ChildProcessError):
        while True:
            os.wait()
    tasks = {}
    for run in DagRun.find(execution_date=date):
        for instance in run.get_task_instances():
            task = bag.dags[run.dag_id].get_task(instance.task_id)
            upstream = [task_id.rpartition(".")[2] for task_id in task.upstream_task_ids]
            facts = {"state": instance.state, "rule": task.trigger_rule, "upstream": upstream, "class": task.task_type}
            tasks[instance.task_id.rpartition(".")[2]] = facts
    (run,) = DagRun.find(dag_id=dag.dag_id, execution_date=date)
    return {"state": run.state, "tasks": tasks, "order": order}


def main(folder, runs, results):
    sys.path.append(folder)
    bag = DagBag(folder, include_examples=False)
    found = []
    for dag_id, outcomes in [] if bag.import_errors else json.loads(Path(runs).read_text()):
        dag = bag.dags[dag_id]
        if not found or dag_id != found[-1]["dag_id"]:
            dag.sync_to_db()
            SerializedDagModel.write_dag(dag)  # propagate_skipped_state reads the child from there
        os.environ["OUTCOMES"] = json.dumps(outcomes)
        date = datetime(2024, 2, 1) + timedelta(minutes=len(found))
        found.append({"dag_id": dag_id, **run_dag(bag, dag, date)})
    Path(results).write_text(json.dumps({"errors": bag.import_errors, "runs": found}))


if __name__ == "__main__":
    main(*sys.argv[1:])
