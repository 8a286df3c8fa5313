"""Random projects with SubDAGs, and random outcomes for their tasks."""

import random
from dataclasses import dataclass, field

RULES = ["all_done", "one_failed", "one_success", "none_failed", "none_failed_min_one_success"]
RULES += ["all_failed", "none_skipped", "all_skipped", "one_done"]

HEAD = """\
from datetime import datetime

from airflow import DAG
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import BranchPythonOperator, PythonOperator, ShortCircuitOperator
from airflow.operators.subdag import SkippedStatePropagationOptions, SubDagOperator

from outcomes import act

START = datetime(2024, 1, 1)


def step(name, dag, rule):
    return PythonOperator(task_id=name, python_callable=act, op_args=[name], trigger_rule=rule, dag=dag)
"""

OUTCOMES = """\
import json
import os

from airflow.exceptions import AirflowSkipException


def act(name):
    outcome = json.loads(os.environ["OUTCOMES"]).get(name)
    if outcome == "skip":
        raise AirflowSkipException
    if outcome == "fail":
        raise RuntimeError
    return outcome != "stop"
"""


@dataclass
class Graph:
    """One DAG file. Every task has a name of its own, whichever DAG or group it ends up in."""

    seed: int
    functions: list = field(default_factory=list)
    actors: dict = field(default_factory=dict)
    """The outcomes that each task can be given."""

    def __post_init__(self):
        self.random = random.Random(self.seed)
        self.count = 0
        self.dag_id = f"graph_{self.seed}"
        self.text = "\n\n".join([HEAD, *self._with_factories(self._dag(f'"{self.dag_id}"', depth=0))])

    def outcomes(self):
        odds = self.random.choice([0.15, 0.35])
        return {name: self.random.choice(given) for name, given in self.actors.items() if self.random.random() < odds}

    def _with_factories(self, lines):
        return [*self.functions, "\n".join(lines) + "\n"]

    def _dag(self, dag_id, depth):
        pick = self.random
        uses_with = pick.random() < 0.5
        names = [f"t{self.count + number}" for number in range(pick.randint(2 if depth == 0 else 1, 4))]
        self.count += len(names)
        edges = [(up, down) for n, up in enumerate(names) for down in names[n + 1 :] if pick.random() < 0.5]
        subdags = {name for name in names if depth < 2 and pick.random() < 0.25 / (depth + 1)}
        subdags |= {pick.choice(names)} if depth == 0 else set()
        body = []
        for name in names:
            rule = pick.choice(RULES) if pick.random() < 0.35 else "all_success"
            common = f'task_id="{name}", trigger_rule="{rule}"' + ("" if uses_with else ", dag=dag")
            following = [down for up, down in edges if up == name]
            made = self._subdag(name, common, depth) if name in subdags else self._task(name, common, rule, following)
            body.append(f"{name} = {made}")
        body += [f"{up} >> {down}" for up, down in edges]
        made = f"DAG({dag_id}, start_date=START, schedule=None)"
        return [f"with {made} as dag:", *(f"    {line}" for line in body)] if uses_with else [f"dag = {made}", *body]

    def _task(self, name, common, rule, following):
        kind = self.random.random()
        if kind < 0.1:
            return f"EmptyOperator({common})"
        if kind < 0.22 and following:
            return f'BranchPythonOperator({common}, python_callable=lambda: "{self.random.choice(following)}")'
        if kind < 0.32:
            self.actors[name] = ["stop", "stop", "fail"]
            return f'ShortCircuitOperator({common}, python_callable=act, op_args=["{name}"])'
        self.actors[name] = ["fail", "skip"]
        if kind < 0.5:
            return f'step("{name}", dag, "{rule}")'
        return f'PythonOperator({common}, python_callable=act, op_args=["{name}"])'

    def _subdag(self, name, common, depth):
        lines = self._dag('f"{parent_id}.{name}"', depth + 1)
        self.functions.append("\n    ".join([f"def build_{name}(parent_id, name):", *lines, "return dag\n"]))
        # On a nested operator, Airflow 2.11 itself often fails with DagNotFound.
        if self.random.random() < 0.2 and depth == 0:
            option = self.random.choice(["ALL_LEAVES", "ANY_LEAF"])
            common += f", propagate_skipped_state=SkippedStatePropagationOptions.{option}"
        return f'SubDagOperator({common}, subdag=build_{name}(dag.dag_id, "{name}"), poke_interval=0.2)'
