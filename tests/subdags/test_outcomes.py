"""One small SubDAG in many variations, and what the codemod says of each."""

import subprocess
import sys

import pytest

from cases import load, rewrite, write_files
from dagfix_codemods import subdags

SHOP = """
from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import BranchPythonOperator, PythonOperator, ShortCircuitOperator
from airflow.operators.subdag import SubDagOperator
from airflow.sensors.external_task import ExternalTaskSensor
{top}


def build(parent, name):
    with DAG(f"{{parent}}.{{name}}"{child}) as child:
        work = {task}
        {inside}
    return child


with DAG("shop"{parent}) as dag:
    sub = SubDagOperator(task_id="sub", subdag=build("shop", "sub"){operator})
    {outside}
"""
PARTS = dict.fromkeys(["top", "child", "inside", "parent", "operator", "outside"], "")
PARTS["task"] = 'BashOperator(task_id="work", bash_command="true")'
TWICE = 'SubDagOperator(task_id="again", subdag=build("shop", "again"))'
NEXT = 'sub >> EmptyOperator(task_id="next")'


def migrate(root, target=(2, 11), **parts):
    write_files(root, {"dags/shop.py": SHOP.format(**PARTS | parts)})
    findings = rewrite(root, ["subdags"], target).findings
    return findings[0], (root / "dags/shop.py").read_text()


def python(body):
    return {"top": f"def run(**context):\n    {body}", "task": 'PythonOperator(task_id="work", python_callable=run)'}


def behind(body):
    return {"top": python(body)["top"], "outside": 'sub >> PythonOperator(task_id="next", python_callable=run)'}


def bash(command):
    return f'BashOperator(task_id="echo", bash_command={command!r})'


@pytest.mark.parametrize(
    ("parts", "loss"),
    [
        (python('print(context["dag_run"].conf["size"])'), "dag_run.conf"),
        (python('return getattr(context["dag_run"], "conf", {})'), "dag_run.conf"),
        (python('return context["dag_run"].run_type'), "looks at its run"),
        ({"task": bash("{% set run = dag_run %}{{ run.conf }}")}, "dag_run.conf"),
        (python('return context["params"].get("size")') | {"parent": ', params={"size": 1}'}, "parent's params"),
        ({"task": bash("{{ params }}"), "parent": ', params={"size": 1}'}, "parent's params"),
        ({"task": bash("{{ ds }}"), "parent": ', user_defined_macros={"ds": 1}'}, "now defines"),
        ({"child": ', user_defined_macros={"ds": 1}', "outside": bash("{{ ds }}")}, "`user_defined_macros` is lost"),
        (behind('return context["dag_run"].get_task_instance("sub").state'), "looks at the operator"),
        (behind('return context["task"].upstream_task_ids'), "looks at the operator"),
        ({"outside": bash("{{ dag_run.get_task_instance('sub').state }}")}, "looks at the operator"),
        (behind('return context["ti"].xcom_pull(key="size")'), "without task_ids in the parent"),
        (
            python('return size(context["dag_run"], task_id="work")\ndef size(dag_run, task_id): return dag_run.conf'),
            "dag_run.conf",
        ),
        (python('return dict(task_id=context["ti"].task_id)') | {"outside": TWICE}, "a task id"),
        (python('return XCom.get_one(task_id="work")') | {"outside": TWICE}, "does not get the group's prefix"),
        (
            {"outside": 'ExternalTaskSensor(task_id="wait", **{"external_dag_id": "shop", "external_task_id": "sub"})'},
            "still names the operator's task id",
        ),
        (
            {"outside": 'Wait.partial(task_id="wait", external_dag_id="shop.sub").expand(external_task_id=["work"])'},
            "still names the child's DAG id",
        ),
        (python('return context["dag_run"].conf["size"]'), "dag_run.conf"),
        (python('return context["dag"].dag_id'), "its DAG's id"),
        (python('return context["ti"].task_id') | {"outside": TWICE}, "a task id"),
        (python('return context["dag_run"].external_trigger'), "external_trigger"),
        (python('return 1 if context["dag"].parent_dag else 0'), "parent_dag"),
        (python('return context["prev_ds"]') | {"parent": ', schedule="@weekly"'}, "previous or next date"),
        (python('return context["params"]') | {"operator": ", conf={'a': 1}"}, "no longer overrides"),
        (python('context["ti"].xcom_pull(context["ds"])') | {"outside": TWICE}, "does not get the group's prefix"),
        ({"parent": ', default_args={"on_failure_callback": print}'}, "`on_failure_callback` is lost"),
        ({"top": "from vendor import ARGS", "parent": ", default_args=ARGS"}, "cannot be read"),
        ({"parent": ", render_template_as_native_obj=True"}, "now applies"),
        ({"child": ", dagrun_timeout=5"}, "`dagrun_timeout` is lost"),
        ({"operator": ", outlets=['sales']"}, "`outlets` is lost"),
        (
            {
                "task": 'ShortCircuitOperator(task_id="work", python_callable=bool)',
                "operator": ", propagate_skipped_state=Options.ALL_LEAVES",
                "outside": NEXT,
            },
            "counts as a skipped one",
        ),
        ({"inside": "work.as_teardown()"}, "teardown"),
        ({"outside": 'sub >> EmptyOperator(task_id="next", trigger_rule="one_done")'}, "one_done"),
        ({"outside": 'BashOperator(task_id="cli", bash_command="x", env={"DAG": "shop.sub"})'}, "spells the child's"),
        (
            {"outside": 'ExternalTaskSensor(task_id="wait", external_dag_id="shop.sub", external_task_id=input())'},
            "still names the child's DAG id",
        ),
        (
            {
                "task": 'ShortCircuitOperator(task_id="work", python_callable=bool)',
                "inside": 'work >> EmptyOperator(task_id="end", trigger_rule="all_done")',
                "outside": NEXT,
            },
            "short circuit",
        ),
        (
            {
                "inside": 'work >> EmptyOperator(task_id="end", trigger_rule="always")',
                "outside": 'EmptyOperator(task_id="first") >> sub',
            },
            "`always`",
        ),
    ],
)
def test_a_loss_is_a_decision_that_names_it(tmp_path, parts, loss):
    finding, text = migrate(tmp_path, **parts)
    assert finding.outcome == "decision"
    assert loss in finding.reason
    assert "SubDagOperator(" in text


@pytest.mark.parametrize(
    ("parts", "code"),
    [
        ({}, 'sub = build("sub")'),
        ({"outside": NEXT}, 'sub = as_one_task(build("sub"))'),
        ({"outside": NEXT, "task": 'EmptyOperator(task_id="work")'}, 'sub = build("sub")'),
        ({"outside": "print_graph(sub)", "top": "from vendor import print_graph"}, "as_one_task("),
        ({"operator": ', trigger_rule="all_done"'}, 'sub = build("sub")'),
        (python('print(context["dag"].dag_id)'), 'sub = build("sub")'),
        (python('return context["ti"].task_id'), "prefix_group_id=False"),
        ({"parent": ', default_args={"retries": 2}', "child": ', default_args={"retries": 1}'}, 'sub = build("sub")'),
        ({"child": ', template_searchpath="/sql"'}, 'DAG("shop", template_searchpath="/sql")'),
        (
            {"parent": ', user_defined_macros={"a": 1}', "child": ', user_defined_macros={"b": 2}'},
            'user_defined_macros={"a": 1, "b": 2}',
        ),
    ],
)
def test_the_plainest_group_is_written(tmp_path, parts, code):
    finding, text = migrate(tmp_path, **parts)
    assert finding.outcome == "fixed"
    assert code in text


@pytest.mark.parametrize(
    ("parts", "reason"),
    [
        ({"outside": 'dag.get_task("sub") >> EmptyOperator(task_id="next")'}, "looked up through the DAG"),
        ({"inside": 'EmptyOperator(task_id="other", dag=dag)'}, "a task of another DAG"),
        ({"inside": "child >> work"}, "a TaskGroup cannot be"),
        ({"inside": 'EmptyOperator(task_id="group_done")', "outside": NEXT}, "the id that the gate or the join needs"),
        ({"parent": ", fail_stop=True", "outside": NEXT}, "stops at the first failure"),
        ({"outside": TWICE + "  # dagfix: ignore[subdags]"}, "to be left as it is"),
    ],
)
def test_what_would_not_load_is_left(tmp_path, parts, reason):
    finding, text = migrate(tmp_path, **parts)
    assert finding.outcome == "left"
    assert reason in finding.reason
    assert "TaskGroup" not in text


def test_a_nested_skip_is_hidden_from_an_operator_that_passes_skips_on(tmp_path):
    inner = 'def inner():\n    with DAG("shop.sub.in") as made:\n        BashOperator(task_id="a")\n    return made'
    parts = {"top": inner, "task": 'SubDagOperator(task_id="in", subdag=inner())', "outside": NEXT}
    assert "work = inner()" in migrate(tmp_path, **parts)[1]
    text = migrate(tmp_path, **parts, operator=", propagate_skipped_state=Options.ALL_LEAVES")[1]
    assert "work = as_one_task(inner())" in text
    assert "sub = join_leaves(" in text


def test_a_change_counts_its_operators_and_lists_their_tasks(tmp_path):
    change = migrate(tmp_path, outside=TWICE, inside='EmptyOperator(task_id=f"part_{input()}")')[0].change
    assert change.slots_freed == 2
    assert {rename.new for rename in change.renames} == {
        f"shop.{group}.{task}" for group in ("sub", "again") for task in ("work", "part_*")
    }


def test_without_a_target_the_helper_runs_on_what_the_imports_allow(tmp_path):
    migrate(tmp_path, target=None, outside=NEXT)
    assert "import EmptyOperator" in (tmp_path / "dags/task_group_helpers.py").read_text()


def test_airflow_does_not_parse_the_helper(tmp_path):
    write_files(tmp_path, {"dags/.airflowignore": "drafts"})
    migrate(tmp_path, outside=NEXT)
    assert (tmp_path / "dags/.airflowignore").read_text().startswith("drafts\n")
    for target in (2, 11), (3, 3):
        assert load(tmp_path, target).workspace.parsed_by_airflow == {tmp_path / "dags/shop.py"}


def test_a_later_run_adds_to_the_helper(tmp_path):
    migrate(tmp_path, operator=", retries=1")
    migrate(tmp_path, outside=NEXT)
    helper = load(tmp_path).modules[tmp_path / "dags/task_group_helpers.py"]
    assert set(helper.scope.symbols) == {
        "EmptyOperator",
        "timedelta",
        "add_retries",
        "_empty",
        "add_gate",
        "as_one_task",
    }


def test_finding_nothing_does_not_load_libcst():
    code = f"import sys, {subdags.__name__}; sys.exit('libcst' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
