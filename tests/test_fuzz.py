"""The readers that dagfix has of its own get damaged input. They may refuse it, with a `DagfixError` and no other."""

import contextlib
import os
import random

import pytest

from cases import CASES, files_in
from dagfix.analysis.project import Project
from dagfix.errors import DagfixError
from dagfix.evidence.environment.declared import Declared
from dagfix.project.load_workspace import load_workspace
from dagfix.rewrite.engine import passes
from dagfix.rewrite.engine.outcome import accept_all
from dagfix_codemods import CODEMODS
from project.trees import lay_out

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 30))
DAG = 'from airflow import DAG\nfrom airflow.models import Variable\n\ndag = DAG("a", tags=[Variable.get("team")])\n'
SOUND = {
    "Dockerfile": 'ARG V=2.9.3\nFROM apache/airflow:${V}-python3.11 AS base\nENV A="b c" \\\n  D=$A\n'
    'COPY dags /opt/dags\nRUN pip install -r requirements.txt "pandas>=2" && echo done\n',
    "docker-compose.yml": "x-common: &common\n  image: ${IMAGE:-apache/airflow:2.9.3}\n  environment:\n"
    "    AIRFLOW__CORE__LOAD_EXAMPLES: 'false'\n  volumes:\n    - ./dags:/opt/airflow/dags\n"
    "services:\n  scheduler:\n    <<: *common\n    env_file: [.env]\n    build: {context: ., args: [V=1]}\n",
    "requirements.txt": "-c constraints.txt\napache-airflow[amazon]==2.9.3 ; python_version > '3'\n-e .\ngit+x#egg=y\n",
    "pyproject.toml": '[project]\nrequires-python = ">=3.9"\ndependencies = ["apache-airflow==2.9.3"]\n'
    '[tool.poetry.dependencies]\npandas = {version = "^2.0", extras = ["x"]}\n[tool.dagfix]\nexclude = ["old/"]\n',
    "main.tf": 'variable "v" {\n  default = "2.8.1"\n}\nresource "mwaa" "x" {\n airflow_version = var.v\n}\n',
    "values.yaml": "images:\n  airflow:\n    repository: apache/airflow\n    tag: 2.9.3\nconfig:\n  core:\n    x: 1\n",
    "airflow.cfg": "[core]\ndag_ignore_file_syntax = glob\n[scheduler]\nmin_file_process_interval = 30\n",
    ".env": 'AIRFLOW_VAR_TEAM="data ${X}"\nexport AIRFLOW__SENSORS__DEFAULT_TIMEOUT=60\n',
    "variables.json": '{"team": "data", "limits": {"rows": [1, 2.5, null]}, "x": {"value": "y", "description": ""}}',
    "airflow_settings.yaml": "airflow:\n  variables:\n    - {variable_name: team, variable_value: data}\n",
    "dags/.airflowignore": "^old/.*\\.py$\n**/tmp_[a-z]*.py\n!keep.py\n(a|b)+ # note\n",
}
NOISE = [
    *"\\\"'[]{}()$*?!#:=,-&|<>%^\n\t\0 ",
    "${",
    "**",
    "null",
    "[]",
    "{}",
    "1e999",
    "\ufeff",
    "\r\n",
    "é",
    "- ",
    "<<: ",
]


def damaged(text, chance):
    for _ in range(chance.randint(1, 4)):
        start = chance.randrange(len(text) + 1)
        end = min(start + chance.choice((0, 1, 3, 20)), len(text))
        text = text[:start] + chance.choice([*NOISE, "", text[start:end] * 40]) + text[end:]
    return text


@pytest.mark.parametrize("name", SOUND)
def test_a_damaged_file_of_the_deployment(tmp_path, name):
    chance = random.Random(name)
    lay_out(tmp_path, SOUND | {"dags/a.py": DAG})
    for _ in range(ROUNDS):
        (tmp_path / name).write_text(damaged(SOUND[name], chance), "utf-8")
        with contextlib.suppress(DagfixError):
            workspace = load_workspace([tmp_path / "dags"], root=tmp_path)
            assert tmp_path / "dags/a.py" in workspace.sources
            declared = Declared(workspace.layout)
            assert all(isinstance(line, str) for line in (*declared.packages.lines, *declared.pythons))


@pytest.mark.parametrize("seed", range(4))
def test_shuffled_code(tmp_path, seed):
    """Lines change places and vanish, which leaves names unbound, bound twice, and in odd scopes."""
    chance = random.Random(seed)
    for number, case in enumerate(chance.sample(CASES, min(ROUNDS // 2, len(CASES)))):
        files = files_in(case.folder / "before")
        for name in (name for name in files if name.endswith(".py") and files[name].strip()):
            lines = files[name].splitlines(keepends=True)
            for _ in range(20):
                tried = list(lines)
                tried[chance.randrange(len(tried))] = chance.choice(["", *lines])
                with contextlib.suppress(SyntaxError, ValueError):
                    compile("".join(tried), name, "exec", dont_inherit=True)
                    lines = tried
            files[name] = "".join(lines)
        root = lay_out(tmp_path / str(number), files)
        project = Project(load_workspace([root / "dags"], root=root, target_version=(2, 11)))
        reasons = [finding.reason for finding in passes.run(project, CODEMODS, accept_all).findings]
        assert "dagfix could not write it as valid code" not in reasons, root
