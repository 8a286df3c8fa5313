"""The options of Airflow that the project's own files set, and that bear on parsing."""

from dagfix.evidence.results import Configured
from dagfix.project.deployment import Deployment, describes_deployment
from dagfix.project.walk import list_files
from dagfix.project.workspace import Workspace


class AirflowOptions:
    def __init__(self, workspace: Workspace, release: tuple[int, int]) -> None:
        self._workspace = workspace
        self._is_airflow_2 = release < (3, 0)
        layout = workspace.layout
        self._deployment = Deployment(layout, list_files(layout.root, layout.scope, describes_deployment).files)
        self._processor = "scheduler" if self._is_airflow_2 else "dag_processor"

    def for_the_probe(self) -> dict[str, str]:
        """Only switches are passed on: any other option may name the user's database or secrets backend."""
        options: dict[str, str] = {"core.dag_ignore_file_syntax": self._workspace.ignore_syntax}
        for section, name in (("core", "dag_discovery_safe_mode"), (self._processor, "parsing_pre_import_modules")):
            if self._deployment.is_off(section, name):
                options[f"{section}.{name}"] = "False"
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
        value = self._deployment.option(section, name) or ""
        if not value.isdecimal():
            return Configured(default, f"[{section}] {name}")
        stating = [path for path, text in self._deployment.texts.items() if name in text.lower() and value in text]
        origin = self._workspace.layout.relative(min(stating, key=lambda path: (len(path.parts), path)))
        return Configured(float(value), f"[{section}] {name}", origin)
