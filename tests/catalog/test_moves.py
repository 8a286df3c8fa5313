"""Where names and arguments went, and that a real Airflow agrees."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from dagfix.catalog.moves import Argument, Moves, provider_package, table

STANDARD = "airflow.providers.standard"


@pytest.mark.parametrize(
    ("old", "on_2", "on_3"),
    [
        (
            "operators.dummy_operator.DummyOperator",
            "operators.empty.EmptyOperator",
            "providers.standard.operators.empty.EmptyOperator",
        ),
        ("operators.BashOperator", "operators.bash.BashOperator", "providers.standard.operators.bash.BashOperator"),
        ("operators.sensors.BaseSensorOperator", "sensors.base.BaseSensorOperator", "sdk.BaseSensorOperator"),
        ("contrib.hooks.gcs_hook.GoogleCloudStorageHook", *["providers.google.cloud.hooks.gcs.GCSHook"] * 2),
        ("contrib.kubernetes.secret.Secret", *["providers.cncf.kubernetes.secret.Secret"] * 2),
        ("providers.http.operators.http.SimpleHttpOperator", *["providers.http.operators.http.HttpOperator"] * 2),
        ("utils.helpers.chain", "models.baseoperator.chain", "sdk.chain"),
        ("models.dag.DAG", None, "sdk.DAG"),
        ("datasets.Dataset", None, "sdk.Asset"),
        ("utils.context.Context", None, "sdk.Context"),
        ("utils.weekday.WeekDay", None, "providers.standard.utils.weekday.WeekDay"),
        ("version.version", None, None),
        ("models.Variable", None, None),
        ("operators.SomePluginOperator", None, None),
    ],
)
def test_where_a_name_went(old, on_2, on_3):
    moves = [Moves(target).of_name(f"airflow.{old}") for target in ((2, 11), (3, 3))]
    assert [move and move.to.removeprefix("airflow.") for move in moves] == [on_2, on_3]


def test_a_removed_class_carries_its_last_warning():
    move = Moves((3, 3)).of_name("airflow.contrib.operators.bigquery_operator.BigQueryOperator")
    assert not move.to and not move.still_works
    assert "BigQueryInsertJobOperator" in move.hint


def test_a_wrapper_says_what_it_did_with_its_arguments():
    move = Moves((3, 0)).of_name("airflow.operators.mysql_operator.MySqlOperator")
    assert move.to == "airflow.providers.common.sql.operators.sql.SQLExecuteQueryOperator"
    assert move.arguments == {"mysql_conn_id": Argument("conn_id"), "database": Argument("hook_params", "schema")}
    assert move.presets == {"conn_id": "'mysql_default'"}


def test_arguments_and_members():
    moves = Moves((3, 3))
    assert (
        moves.of_argument(["BashOperator", "BaseOperator"], "task_concurrency").renamed_to == "max_active_tis_per_dag"
    )
    assert moves.of_argument(["GCSToBigQueryOperator"], "bigquery_conn_id") is not None
    assert moves.of_argument(["PythonOperator"], "provide_context").has_no_effect
    assert moves.of_argument(["DAG"], "default_view").has_no_effect
    assert Moves((2, 11)).of_argument(["DAG"], "default_view") is None
    assert moves.has_lost(["TaskInstance"], "execution_date") and not moves.has_lost(["TaskInstance"], "xcom_pull")
    assert moves.has_lost(["DagRun"], "get_task_instances") and not moves.has_lost(["DagRun"], "conf")


def test_packages():
    assert Moves((3, 3)).lost_package("pytz") == "pytz"
    assert Moves((2, 11)).lost_package("pytz") is None
    assert Moves((3, 3)).comes_with(provider_package(f"{STANDARD}.operators.bash"))
    assert not Moves((3, 3)).comes_with(provider_package("airflow.providers.http.hooks.http"))


@pytest.mark.airflow
@pytest.mark.parametrize(("fixture", "version"), [("airflow2", (2, 11)), ("airflow3", (3, 3))])
def test_real_airflow_agrees(fixture, version, request, tmp_path):
    python, moves = request.getfixturevalue(fixture), Moves(version)

    def is_installed(dotted):
        return (provider := provider_package(dotted)) is None or moves.comes_with(provider)

    found = {old: move for old in table("names") if is_installed(old) and (move := moves.of_name(old))}
    new = {move.to for move in found.values() if move.to and is_installed(move.to)}
    gone = {old for old, move in found.items() if not move.to and not move.still_works}
    question, answer = tmp_path / "question.json", tmp_path / "answer.json"
    question.write_text(json.dumps(sorted(new | gone)))
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "AIRFLOW_HOME": str(tmp_path)}
    script = Path(__file__).with_name("try_imports.py")
    subprocess.run([python, "-B", script, question, answer], env=environment, check=True)
    real = json.loads(answer.read_text())

    assert len(new) > 100 and len(gone) > 500
    wrong = [name for name in new if real[name] == "missing"] + [name for name in gone if real[name] == "works"]
    assert not wrong, sorted(wrong)
