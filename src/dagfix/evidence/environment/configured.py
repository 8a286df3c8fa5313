"""The options of Airflow that the project's own files set, and that bear on parsing."""

from dagfix.evidence.results import Configured
from dagfix.project.workspace import Workspace

_SHAPE_THE_RUNS = (
    ("core", "default_timezone"),
    ("scheduler", "catchup_by_default"),
    ("scheduler", "create_cron_data_intervals"),
    ("scheduler", "create_delta_data_intervals"),
)


class AirflowOptions:
    def __init__(self, workspace: Workspace, release: tuple[int, int]) -> None:
        self._workspace = workspace
        self._is_airflow_2 = release < (3, 0)
        self._config = workspace.airflow_config
        self._processor = "scheduler" if self._is_airflow_2 else "dag_processor"

    def for_the_probe(self) -> dict[str, str]:
        """Only these are passed on: any other option may name the user's database or secrets backend."""
        options: dict[str, str] = {"core.dag_ignore_file_syntax": self._workspace.ignore_syntax}
        for section, name in (("core", "dag_discovery_safe_mode"), (self._processor, "parsing_pre_import_modules")):
            if self._config.is_off(section, name):
                options[f"{section}.{name}"] = "False"
        for section, name in _SHAPE_THE_RUNS:
            if (option := self._config.get(section, name)) and option.value:
                options[f"{section}.{name}"] = option.value
        return options

    @property
    def parse_interval(self) -> Configured:
        return self._seconds(self._processor, "min_file_process_interval", 30)

    @property
    def list_interval(self) -> Configured:
        name = "dag_dir_list_interval" if self._is_airflow_2 else "refresh_interval"
        return self._seconds(self._processor, name, 300)

    @property
    def import_timeout(self) -> Configured:
        return self._seconds("core", "dagbag_import_timeout", 30)

    def _seconds(self, section: str, name: str, default: float) -> Configured:
        option = self._config.get(section, name)
        if option is None or option.number is None:
            return Configured(default, f"[{section}] {name}")
        return Configured(option.number, f"[{section}] {name}", self._workspace.layout.relative(option.path))
