"""DAG files that assert what they see, and a run that tells which of them loaded."""

import json
import os

from cli.running import dagfix
from evidence.projects import dag_file


def checking(checks):
    return {f"dags/{name}.py": "import os\n" + dag_file(top=code) for name, code in checks.items()}


def measured(project, python, *words, folder="dags", **environment):
    """For each file, why it did not load."""
    words = ("measure", folder, "--airflow", str(python), "--iterations", "1", "--format", "json", *words)
    done = dagfix(project, *words, **environment)
    assert done.stdout, done.stderr
    return {os.path.basename(it["path"]): it["failure"] for it in json.loads(done.stdout)["files"]}, done
