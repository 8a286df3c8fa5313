"""What Airflow renders that an operator's `template_fields` and constructor do not show. From the providers' source."""

from typing import NamedTuple


class Inside(NamedTuple):
    """An argument of a library's object that an operator renders."""

    operator: str
    since: tuple[int, int]
    """The first Airflow whose providers do. The field that holds the object must be a template field too."""


_POD, _DOCKER = "KubernetesPodOperator", "DockerOperator"

RENDERED_INSIDE = {
    ("V1EnvVar", "name"): Inside(_POD, (2, 1)),
    ("V1EnvVar", "value"): Inside(_POD, (2, 1)),
    ("V1ResourceRequirements", "limits"): Inside(_POD, (2, 6)),
    ("V1ResourceRequirements", "requests"): Inside(_POD, (2, 6)),
    ("V1Volume", "name"): Inside(_POD, (2, 6)),
    ("V1Volume", "persistent_volume_claim"): Inside(_POD, (2, 6)),
    ("V1PersistentVolumeClaimVolumeSource", "claim_name"): Inside(_POD, (2, 6)),
    ("V1VolumeMount", "name"): Inside(_POD, (2, 6)),
    ("V1VolumeMount", "sub_path"): Inside(_POD, (2, 8)),
    ("V1Volume", "config_map"): Inside(_POD, (2, 9)),
    ("V1ConfigMapVolumeSource", "name"): Inside(_POD, (2, 9)),
    ("V1EnvFromSource", "config_map_ref"): Inside(_POD, (2, 9)),
    ("V1ConfigMapEnvSource", "name"): Inside(_POD, (2, 9)),
    ("Mount", "source"): Inside(_DOCKER, (3, 1)),
    ("Mount", "target"): Inside(_DOCKER, (3, 1)),
}
OBJECT_LIBRARIES = ("kubernetes.client.", "docker.types.")
BY_POSITION = {"V1EnvVar": ("name", "value"), "Mount": ("target", "source")}

MERGED_INTO_JSON = {
    "DatabricksSubmitRunOperator": frozenset(
        {"json", "tasks", "spark_jar_task", "notebook_task", "spark_python_task", "spark_submit_task", "pipeline_task"}
        | {"dbt_task", "new_cluster", "existing_cluster_id", "libraries", "run_name", "access_control_list"}
        | {"git_source"}
    ),
    "DatabricksRunNowOperator": frozenset(
        {"json", "notebook_params", "python_params", "python_named_params", "jar_params", "spark_submit_params"}
    ),
}
"""Arguments whose text ends up, unchanged, in the template field `json`."""

STORED_UNRENDERED = frozenset({"trigger_dag_id", "external_dag_id"})
"""The serialised DAG keeps these as its dependencies, for the UI."""

NAME_A_RESOURCE = frozenset(
    {"bucket", "bucket_name", "project_id", "dataset_id", "region", "region_name", "location", "namespace", "image"}
)
"""Arguments of the providers' operators that name something in a cloud, and so never a template file."""
