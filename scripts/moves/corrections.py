"""What Airflow's source does not say in a form that can be read: changes that only its release notes describe."""

from dagfix.catalog.facts import Version
from dagfix.catalog.moves import Argument, Move

_NO_SLA = Argument(lost_its_meaning=True, hint="Airflow 3 checks no SLA. From 3.1, give the DAG a DeadlineAlert.")
_SERIALIZER = Argument("serializer", choices=("dill", "pickle"))

# By the version from which each holds.
ARGUMENTS: dict[Version, dict[str, Argument]] = {
    (2, 0): {
        "BaseOperator.provide_context": Argument(has_no_effect=True),
        "BaseOperator.schedule_interval": Argument(has_no_effect=True),
        "BaseOperator.xcom_push": Argument(renamed_to="do_xcom_push"),
        "TriggerDagRunOperator.python_callable": Argument(hint="Give the run's payload as conf."),
        "DockerOperator.volumes": Argument(hint="Give mounts, a list of docker.types.Mount."),
    },
    (2, 11): {
        "GCSToBigQueryOperator.bigquery_conn_id": Argument(renamed_to="gcp_conn_id"),
        "GCSToBigQueryOperator.google_cloud_storage_conn_id": Argument(renamed_to="gcp_conn_id"),
        "S3ToSFTPOperator.s3_conn_id": Argument(renamed_to="aws_conn_id"),
        "KubernetesPodOperator.is_delete_operator_pod": Argument(
            "on_finish_action", choices=("delete_pod", "keep_pod")
        ),
        "KubernetesPodOperator.resources": Argument(
            lost_its_meaning=True, hint="Give container_resources, a kubernetes.client.V1ResourceRequirements."
        ),
    },
    (3, 0): {
        # Settings of the old web interface.
        "DAG.default_view": Argument(has_no_effect=True),
        "DAG.orientation": Argument(has_no_effect=True),
        "DAG.fail_stop": Argument(renamed_to="fail_fast"),
        "DAG.sla_miss_callback": _NO_SLA,
        "BaseOperator.sla": _NO_SLA,
        "ExternalTaskMarker.execution_date": Argument(renamed_to="logical_date"),
        "PythonVirtualenvOperator.use_dill": _SERIALIZER,
        "ExternalPythonOperator.use_dill": _SERIALIZER,
    },
}
NAMES: dict[Version, dict[str, Move]] = {
    (3, 2): {
        "airflow.timetables.datasets.DatasetOrTimeSchedule": Move(
            "airflow.sdk.AssetOrTimeSchedule", arguments={"datasets": Argument(renamed_to="assets")}
        ),
    },
}

# On Airflow 3 a task is not handed the database's objects, but these.
SEEN_BY_TASKS = {
    "BaseOperator": "airflow.sdk.bases.operator.BaseOperator",
    "DAG": "airflow.sdk.definitions.dag.DAG",
    "DagRun": "airflow.sdk.api.datamodels._generated.DagRun",
    "TaskInstance": "airflow.sdk.execution_time.task_runner.RuntimeTaskInstance",
}
