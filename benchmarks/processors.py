"""What a parse pass costs on Airflow's own DAG processors, with a migrated database and nothing of dagfix."""

import json
import os
import resource
import statistics
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

_FILE_PROCESSOR = """
import json, os, resource, sys
from airflow.dag_processing.processor import DagFileProcessorProcess
from airflow.models import Variable
from airflow.plugins_manager import ensure_plugins_loaded
from airflow.providers_manager import ProvidersManager
from airflow.utils.file import list_py_file_paths
import airflow.dag_processing.manager

folder, sys.argv[1:] = sys.argv[1], ["scheduler"]
ProvidersManager().initialize_providers_configuration()  # as the scheduler's command does
ensure_plugins_loaded()
Variable.get("any", None)  # the manager's own queries have set up the mappers

def cpu():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

def parse(file):
    started = cpu()
    process = DagFileProcessorProcess(file, False, None, folder, [])
    process.start()
    process._process.join()
    assert process.done and process.result[1] == 0, file
    return cpu() - started

files = list_py_file_paths(folder)
print(json.dumps([{os.path.basename(file): parse(file) for file in files} for _ in range(8)][2:]))
"""
_SHORT_RUN, _LONG_RUN = 2, 10


class Deployment:
    def __init__(self, python: Path, root: Path, home: Path) -> None:
        self._python, self._dags = python, root / "dags"
        self._environment = {
            "PATH": os.pathsep.join([str(python.parent), os.environ["PATH"]]),
            "HOME": str(home),
            "AWS_EC2_METADATA_DISABLED": "true",
            "AIRFLOW_HOME": str(home),
            "AIRFLOW__CORE__DAGS_FOLDER": str(self._dags),
            "AIRFLOW__CORE__PLUGINS_FOLDER": str(root / "plugins"),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
            "AIRFLOW__CORE__FERNET_KEY": "",
            # Otherwise a DAG that was written moments ago is not serialised again.
            "AIRFLOW__CORE__MIN_SERIALIZED_DAG_UPDATE_INTERVAL": "0",
            "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "0",
        }

    def file_processor(self) -> dict[str, float]:
        """Airflow 2: CPU seconds for each file, by its name."""
        passes = json.loads(self.run("-c", _FILE_PROCESSOR, self._dags).splitlines()[-1])
        return {name: statistics.median(found[name] for found in passes) for name in passes[0]}

    def dag_processor(self) -> float:
        """Airflow 3: CPU seconds for a pass, from the difference between a short and a long run."""

        def cpu(passes: int) -> float:
            started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            self.run("-m", "airflow", "dag-processor", "--num-runs", str(passes))
            return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - started

        cpu(1)  # compiles, and writes the DAGs for the first time
        return (cpu(_LONG_RUN) - cpu(_SHORT_RUN)) / (_LONG_RUN - _SHORT_RUN)

    def run(self, *arguments: str | Path) -> str:
        command = [self._python, *arguments]
        return subprocess.run(command, env=self._environment, check=True, capture_output=True, text=True).stdout


@contextmanager
def deployed(python: Path, root: Path, variables: Sequence[str] = ()) -> Iterator[Deployment]:
    with tempfile.TemporaryDirectory() as home:
        deployment = Deployment(python, root, Path(home))
        deployment.run("-m", "airflow", "db", "migrate")
        if variables:
            export = Path(home, "variables.json")
            export.write_text(json.dumps(dict.fromkeys(variables, "value")))
            deployment.run("-m", "airflow", "variables", "import", export)
        yield deployment
