import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest


def environment(home):
    settings = {"AIRFLOW__CORE__LOAD_EXAMPLES": "False", "AIRFLOW__LOGGING__LOGGING_LEVEL": "CRITICAL"}
    settings["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"] = f"sqlite:///{home}/airflow.db?timeout=60"
    settings["AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT"] = "0"
    return {"PATH": os.defpath, "HOME": str(home), "AIRFLOW_HOME": str(home), "PYTHONWARNINGS": "ignore", **settings}


@pytest.fixture(scope="session")
def schedule(airflow2, tmp_path_factory):
    """Runs DAGs of a folder on Airflow 2, each time on a new database."""
    pristine = tmp_path_factory.mktemp("airflow")
    subprocess.run(
        [airflow2, "-m", "airflow", "db", "migrate"], env=environment(pristine), check=True, capture_output=True
    )

    def run(folder, runs):
        home = tmp_path_factory.mktemp("airflow")
        shutil.copy(pristine / "airflow.db", home)
        (home / "runs.json").write_text(json.dumps(runs))
        command = [airflow2, "-B", Path(__file__).with_name("scheduler.py"), folder, "runs.json", "results.json"]
        done = subprocess.run(command, env=environment(home), cwd=home, capture_output=True, text=True, timeout=1800)
        assert done.returncode == 0, done.stderr[-3000:]
        results = json.loads((home / "results.json").read_text())
        assert results["errors"] == {}
        return results["runs"]

    return run
