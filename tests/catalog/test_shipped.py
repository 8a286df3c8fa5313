import pytest

from dagfix.catalog import Catalog
from dagfix.catalog.encoding import History, encode
from dagfix.catalog.modules import Module
from dagfix.catalog.shipped import DATA, VERSIONS

TARGETS = [None, (1, 10), (2, 0), (2, 5), (2, 11), (3, 0), (3, 3), (3, 99)]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("path", "argument"),
    [
        ("operators.BashOperator", "bash_command"),
        ("operators.bash_operator.BashOperator", "bash_command"),
        ("operators.bash.BashOperator", "bash_command"),
        ("providers.standard.operators.bash.BashOperator", "bash_command"),
        ("operators.python_operator.PythonOperator", "op_kwargs"),
        ("operators.email.EmailOperator", "to"),
        ("contrib.operators.bigquery_operator.BigQueryOperator", "sql"),
        ("providers.google.cloud.operators.bigquery.BigQueryInsertJobOperator", "configuration"),
        ("providers.common.sql.operators.sql.SQLExecuteQueryOperator", "sql"),
        ("providers.cncf.kubernetes.operators.kubernetes_pod.KubernetesPodOperator", "arguments"),
        ("providers.docker.operators.docker.DockerOperator", "environment"),
        ("providers.http.operators.http.SimpleHttpOperator", "endpoint"),
    ],
)
def test_operators_are_found_by_any_path_at_any_target(target, path, argument):
    found = Catalog(target).find(f"airflow.{path}")
    assert found.is_operator and found.complete
    assert argument in found.rendered_arguments


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "path",
    [
        "sdk.BaseSensorOperator",
        "sensors.base_sensor_operator.BaseSensorOperator",
        "operators.sensors.ExternalTaskSensor",
        "contrib.sensors.file_sensor.FileSensor",
        "sensors.python.PythonSensor",
        "providers.amazon.aws.sensors.s3.S3KeySensor",
        "providers.google.cloud.sensors.gcs.GCSObjectExistenceSensor",
        "providers.http.sensors.http.HttpSensor",
        "providers.sftp.sensors.sftp.SFTPSensor",
    ],
)
def test_the_usual_sensors_can_be_rescheduled(target, path):
    found = Catalog(target).find(f"airflow.{path}")
    assert found.is_sensor and found.forwards("mode") and found.forwards("timeout")
    assert found.reschedule_blocker is None
    assert found.presets.keys().isdisjoint({"mode", "timeout", "poke_interval"})


def test_sensors_that_cannot_be_and_an_operator_among_the_sensors():
    find = Catalog((2, 11)).find
    assert "poke_mode_only" in find("airflow.providers.amazon.aws.sensors.s3.S3KeysUnchangedSensor").reschedule_blocker
    assert "triggerer" in find("airflow.sensors.time_delta.TimeDeltaSensorAsync").reschedule_blocker
    assert not find("airflow.sensors.external_task.ExternalTaskMarker").is_sensor


@pytest.mark.parametrize(("target", "templated"), [((2, 0), False), ((2, 11), True), ((3, 3), True), (None, False)])
def test_a_field_is_templated_only_from_the_version_that_made_it_so(target, templated):
    assert ("cwd" in Catalog(target).find("airflow.operators.bash.BashOperator").template_fields) is templated


def test_without_a_target_only_versions_that_have_the_path_count():
    assert "cwd" in Catalog(None).find("airflow.providers.standard.operators.bash.BashOperator").template_fields


def test_a_provider_extends_the_base_class_of_the_target():
    path = "airflow.providers.postgres.operators.postgres.PostgresOperator"
    assert "task_display_name" in Catalog((3, 3)).find(path).parameters
    assert "task_display_name" not in Catalog((2, 2)).find(path).parameters


@pytest.mark.parametrize(("target", "rendered"), [((2, 0), False), ((2, 1), True), ((3, 3), True)])
def test_a_pods_environment_is_rendered_since_the_provider_looks_inside_it(target, rendered):
    found = Catalog(target).find("airflow.providers.cncf.kubernetes.operators.kubernetes_pod.KubernetesPodOperator")
    assert ("env_vars" in found.rendered_arguments) is rendered


@pytest.mark.parametrize(
    ("path", "argument", "option"),
    [
        ("airflow.sensors.filesystem.FileSensor", "filepath", "start_from_trigger"),
        ("airflow.providers.postgres.operators.postgres.PostgresOperator", "sql", "runtime_parameters"),
    ],
)
def test_an_argument_that_only_an_option_makes_the_constructor_look_at(path, argument, option):
    found = Catalog(None).find(path)
    assert argument in found.rendered_arguments_with({"task_id", argument})
    assert argument not in found.rendered_arguments_with({"task_id", argument, option})
    assert argument not in found.rendered_arguments


def test_hooks():
    find = Catalog((2, 11)).find
    assert find("airflow.providers.ssh.hooks.ssh.SSHHook").is_hook
    assert find("airflow.hooks.S3_hook.S3Hook").is_hook


@pytest.mark.parametrize(
    "path", ["", "airflow", "airflow.DAG", "airflow.operators.bash.Bash", "airflow.providers.no.X", "hook./..X", "a.B"]
)
def test_anything_else_is_not_found(path):
    assert Catalog(None).find(path) is None


def test_the_data_was_generated_for_these_versions():
    listed = [line.partition(":")[0] for line in (DATA / "RELEASES").read_text().splitlines()]
    assert listed == [f"{major}.{minor}" for major, minor in VERSIONS]


def test_encoding_keeps_every_fact_of_every_version():
    source = """
@poke_mode_only
class Wait(Base):
    template_fields = ()
    template_ext = (".sql",)
    def __init__(self, a, b={default}, *, c="x=y z", **kwargs):
        kwargs["timeout"] = 5
        super().__init__(a, c=c, mode="poke", **kwargs)
        self.b = self.other = b
        self.retries = len(c)
    @property
    def hook(self):
        self.n += SEEN.pop(self.get_conn())
"""
    versions = {index: Module("m", source.format(default=index).encode(), is_package=False) for index in (0, 2)}
    entries = {index: module.entry("Wait") for index, module in versions.items()}
    history = History("Wait", encode({**entries, 3: ("other.Wait",)}))
    for index, facts in entries.items():
        assert vars(history.at(index)) == {**vars(facts), "methods": dict(facts.methods)}
    assert history.at(1) is None
    assert history.at(3) == ("other.Wait",)


def test_with_no_target_only_the_versions_that_the_imports_allow_count():
    pod = "airflow.providers.cncf.kubernetes.operators.kubernetes_pod.KubernetesPodOperator"
    assert "env_vars" not in Catalog(None).find(pod).rendered_arguments
    assert "env_vars" in Catalog(None, oldest=(2, 3)).find(pod).rendered_arguments
