"""The proof follows tasks from SubDAGs into groups."""

import pytest

from dagfix.evidence.options import EvidenceOptions
from dagfix.workflows.compare import compare
from evidence.projects import dag_file, project_at, write

pytestmark = pytest.mark.airflow

TASKS = """a = Empty(task_id='a', retries={retries})
    b = Bash(task_id='b', bash_command="echo {{{{ ti.xcom_pull(task_ids='{pulled}') }}}}")"""


def subdag(operator=""):
    return dag_file(f"""\
first, last = Empty(task_id='first'), Empty(task_id='last')
with DAG('d.s', start_date=datetime.datetime(2023, 1, 1)) as child:
    {TASKS.format(retries=0, pulled="a")}
    a >> b
first >> SubDag(task_id='s', subdag=child, {operator}) >> last""")


def group(inside="a >> b", outside="first >> s >> last", options="", retries=0, pulled="s.a"):
    return dag_file(f"""\
first, last = Empty(task_id='first'), Empty(task_id='last')
with TaskGroup('s', {options}) as s:
    {TASKS.format(retries=retries, pulled=pulled)}
    {inside}
{outside}""")


GATED = "gate, join = Empty(task_id='gate', {}), Empty(task_id='join'); gate >> a >> b; [gate, b] >> join"
ALL_DONE = "trigger_rule='all_done'"
CASES = {
    "plain": (subdag(), group(), None),
    "no_prefix": (subdag(), group(options="prefix_group_id=False", pulled="a"), None),
    "gated": (subdag(ALL_DONE), group(GATED.format(ALL_DONE)), None),
    "rule_lost": (subdag(ALL_DONE), group(GATED.format("")), "no task of the group starts on 'all_done'"),
    "inner_edge_lost": (subdag(), group("pass"), "d.s.b: no longer waits for s.a"),
    "outer_edge_lost": (subdag(), group(outside="first >> s"), "d.last: no longer waits for first, s.a, s.b"),
    "stale_xcom_id": (subdag(), group(pulled="a"), "bash_command"),
    "undeclared_retries": (subdag(), group(retries=2), "retries was 0, is 2"),
    "work_added": (subdag(), group("a >> b >> Bash(task_id='c', bash_command='x')"), "d.s.c: the task is new"),
}


@pytest.fixture(scope="module")
def evidence(airflow2, tmp_path_factory):
    folder = tmp_path_factory.mktemp("migrations")
    texts = [{f"dags/{name}.py": case[side] for name, case in CASES.items()} for side in (0, 1)]
    (old, airflow), (new, _) = (project_at(write(folder / str(side), texts[side]), airflow2) for side in (0, 1))
    return compare(old, new, airflow, EvidenceOptions(measure=False))


@pytest.mark.parametrize("name", CASES)
def test_verdict(evidence, name):
    file = next(file for file in evidence.files if file.path == f"dags/{name}.py")
    unintended = "\n".join(str(difference) for difference in file.differences if not difference.intended)
    fault = CASES[name][2]
    assert file.proof == ("different" if fault else "same"), unintended
    assert (fault or "") in unintended


def test_gives_the_real_ids_and_both_graphs(evidence):
    migrations = {migration.path: migration for migration in evidence.migrations}
    assert migrations["dags/no_prefix.py"].renames == (("d.s.a", "d.a"), ("d.s.b", "d.b"))
    gated = migrations["dags/gated.py"]
    assert set(gated.before.edges) == {("first", "s"), ("s", "last"), ("s.a", "s.b")}
    assert {node.task_id for node in gated.before.nodes if node.group == "s"} == {"s.a", "s.b"}
    assert {node.task_id for node in gated.after.nodes if node.added} == {"s.gate", "s.join"}
