"""Does what Airflow's DAG processor does, in whichever version is installed."""

from __future__ import annotations

import contextlib
import functools
import gc
import importlib
import sys
import tempfile
from typing import Any


def find(*places: str) -> Any:
    """The first that exists of these "module" or "module:name", or None."""
    for place in places:
        module, _, name = place.partition(":")
        with contextlib.suppress(ImportError, AttributeError):
            found = importlib.import_module(module)
            return getattr(found, name) if name else found
    return None


def is_airflow_2() -> bool:
    return str(sys.modules["airflow"].__version__).startswith("2.")


def start() -> None:
    """Imports what the processor's manager has imported before it meets any DAG file."""
    importlib.import_module("airflow.models")
    find("airflow.dag_processing.manager", "airflow.jobs.scheduler_job")
    _parser()
    if is_airflow_2():
        create_tables()
        # Before 2.3 it takes over the profile's timer even with no limit, and a tick then ends the load unseen.
        find("airflow.models.dagbag").timeout = lambda *_, **__: contextlib.nullcontext()


def create_tables() -> None:
    """On Airflow 2 a DAG file may query the database, and a SubDagOperator does."""
    models, settings = find("airflow.models"), find("airflow.settings")
    getattr(models, "import_all_models", lambda: None)()
    find("airflow.jobs.job", "airflow.jobs.base_job")
    create_table = find("sqlalchemy.schema:CreateTable")
    with find("airflow.utils.session:create_session")() as session:
        session.execute(find("sqlalchemy:text")("PRAGMA synchronous = OFF"))
        for table in models.Base.metadata.tables.values():
            session.execute(create_table(table, include_foreign_key_constraints=[]))  # some lead to the web UI's
        session.query(models.Variable).all()  # the manager's own queries have set up the mappers by now
    settings.engine.dispose()


def load_provider_settings() -> None:
    """From 2.7 every command does this first. It imports jsonschema, which each parse would otherwise pay for."""
    with_settings = find("airflow.utils.providers_configuration_loader:providers_configuration_loaded")
    if with_settings:
        with contextlib.suppress(Exception):  # a broken provider matters only to the files that import it
            with_settings(lambda: None)()


def load_plugins() -> None:
    """The scheduler and the workers do this before they parse, so what plugins import costs a DAG file nothing."""
    find("airflow.settings:import_local_settings")()
    find("airflow.plugins_manager:ensure_plugins_loaded")()


def leave_plugins_out() -> None:
    """Serialising and rendering would load them after all."""
    find("airflow.settings").PLUGINS_FOLDER = tempfile.mkdtemp()


def parsed_files(dag_folder: str) -> list[str]:
    if registry_of := find("airflow.sdk.importers:get_importer_registry"):
        return _listed_by_importers(registry_of(), dag_folder)
    return sorted(find("airflow.utils.file:list_py_file_paths")(dag_folder))


def _listed_by_importers(registry: Any, dag_folder: str) -> list[str]:
    """From 3.4. A zip file is parsed as one, whatever it holds."""
    bundle = find("airflow.dag_processing.bundles.local:LocalDagBundle")(name="dags-folder", path=dag_folder)
    safe_mode = find("airflow.configuration:conf").getboolean("core", "dag_discovery_safe_mode")
    items = (item for _, item in registry.list_dag_definitions(bundle, safe_mode=safe_mode))
    places = (getattr(item, "source_reference", None) or item.get_relative_loc(bundle.path) for item in items)
    files = map(find("airflow.utils.file:find_enclosing_file"), map(bundle.path.joinpath, places))
    return sorted({str(file) for file in files if file})


def command(is_processor: bool) -> list[str]:
    """The arguments of the process that parses: the DAG processor, or else a worker."""
    if is_airflow_2():
        return ["scheduler"] if is_processor else ["tasks", "run"]
    return ["dag-processor"] if is_processor else ["celery", "worker"]


def pre_import(files: list[str]) -> dict[str, list[str]]:
    """Returns the modules that each file names."""
    imports_of = find("airflow.utils.file:iter_airflow_imports")
    conf = find("airflow.configuration:conf")
    option = "scheduler" if is_airflow_2() else "dag_processor", "parsing_pre_import_modules"
    if not (imports_of and conf.has_option(*option) and conf.getboolean(*option)):
        return {}
    named = {file: list(imports_of(file)) for file in files}
    for module in dict.fromkeys(module for modules in named.values() for module in modules):
        with contextlib.suppress(Exception):
            importlib.import_module(module)
    return named


def settle() -> None:
    """Leaves the garbage collector in one known state for every fork."""
    gc.collect()
    if not is_airflow_2():
        gc.freeze()
    gc.disable()


@functools.lru_cache(maxsize=None)
def _parser() -> tuple[Any, Any, Any]:
    serializers = "airflow.serialization.serialized_objects"
    return (
        find("airflow.dag_processing.dagbag:DagBag", "airflow.models.dagbag:DagBag"),
        find(f"{serializers}:DagSerialization", f"{serializers}:SerializedDAG"),
        find("airflow.dag_processing.processor:check_dag_file_stability"),
    )


def serializer() -> Any:
    return _parser()[1]


def load(file: str) -> Any:
    return _parser()[0](file)


def serialize(file: str, bag: Any) -> None:
    """The rest of the processor's work on a file. A worker does none of it."""
    check_stability = _parser()[2]
    if check_stability and file.endswith(".py"):
        check_stability(file)
    for dag in bag.dags.values():
        serializer().to_dict(dag)


def top_level_dags(bag: Any) -> list[Any]:
    children = {id(subdag_of(task)) for dag in bag.dags.values() for task in dag.tasks}
    return [dag for _, dag in sorted(bag.dags.items()) if id(dag) not in children]


def subdag_of(task: Any) -> Any:
    subdag = getattr(task, "__dict__", {}).get("subdag")
    return subdag if hasattr(subdag, "task_dict") else None
