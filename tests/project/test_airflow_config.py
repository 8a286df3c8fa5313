import random

import pytest

from dagfix.project.load_workspace import load_workspace
from project.trees import DAG, lay_out

NAME = "AIRFLOW__SENSORS__DEFAULT_TIMEOUT"


def config(root, files):
    return load_workspace([lay_out(root, {"dags/a.py": DAG} | files) / "dags"]).airflow_config


@pytest.mark.parametrize(
    ("name", "text", "value", "line"),
    [
        ("airflow.cfg", "[core]\ndefault_timeout = 1\n[sensors]\n# default_timeout = 2\ndefault_timeout = 60", "60", 5),
        ("config/airflow.cfg", "\ufeff[sensors]\r\ndefault_timeout: 60\r\n", "60", 2),
        ("airflow.cfg.j2", "[sensors]\ndefault_timeout = {{ limit }}", None, 2),
        (".env", f"A=1\nexport {NAME}='60'  # a minute", "60", 2),
        ("prod.env", f"{NAME}_CMD=cat /limit", None, 1),
        ("Dockerfile", f"FROM x\nENV {NAME} 60", "60", 2),
        ("Dockerfile", f"ARG LIMIT=60\nENV A=1 \\\n    {NAME}=$LIMIT B=2", "60", 3),
        ("compose.yaml", f'environment:\n  {NAME}: "60"', "60", 2),
        ("compose.yaml", f'environment:\n  - "{NAME}=60"', "60", 2),
        ("compose.yaml", f"environment:\n  {NAME}: ${{LIMIT:-60}}", "60", 2),
        ("compose.yaml", f"environment:\n  {NAME}: ${{LIMIT}}", None, 2),
        ("compose.yaml", f"environment:\n  - {NAME}\n  - A=1", None, 2),
        ("values.yaml", f"env:\n  - name: {NAME}\n    value: '60'", "60", 2),
        ("values.yaml", f"env:\n  - name: {NAME}\n    valueFrom: {{}}", None, 2),
        ("values.yaml", "config:\n  core:\n    default_timeout: 1\n  sensors:\n    default_timeout: 60", "60", 5),
        ("configmap.yaml", "data:\n  airflow.cfg: |\n    [sensors]\n    default_timeout = 60", "60", 4),
        ("composer.tf", 'airflow_config_overrides = {\n  sensors-default_timeout = "60"\n}', "60", 2),
        ("mwaa.tf", 'variable "t" {\n default = 60\n}\noptions = {\n  "sensors.default_timeout" = var.t\n}', "60", 5),
        ("startup.sh", f"export {NAME}=60", "60", 1),
    ],
)
def test_an_option_is_found_with_its_place(tmp_path, name, text, value, line):
    (option,) = config(tmp_path, {name: text}).all("sensors", "default_timeout")
    assert (option.value, option.path, option.line) == (value, tmp_path / name, line)


def test_the_environment_wins_and_files_that_disagree_give_no_answer(tmp_path):
    found = config(tmp_path, {"airflow.cfg": "[sensors]\ndefault_timeout = 1", ".env": f"{NAME}=2"})
    assert [option.number for option in found.all("sensors", "default_timeout")] == [2, 1]
    assert found.get("sensors", "default_timeout").number == 2
    assert config(tmp_path, {"Dockerfile": f"ENV {NAME}=3"}).get("sensors", "default_timeout") is None


FILE_NAMES = (
    "Dockerfile",
    "values.yaml",
    "compose.yml",
    "main.tf",
    "a.tfvars",
    ".env",
    "airflow.cfg",
    "dags/.airflowignore",
)
WORDS = (
    *(
        "\n",
        "\r\n",
        "  ",
        "\t",
        ": ",
        "=",
        '"',
        "'",
        "{",
        "}",
        "[",
        "]",
        "(",
        "- ",
        "&a ",
        "*a",
        "!",
        "\\",
        "#",
        "/*",
        "\0",
    ),
    *("${", "$X", ":-", "var.X", "X", "ARG ", 'variable "X" {', "default = ", "**/", "? ", "<<: ", "---\n", "\u0663"),
    *("apache/airflow:", "astro-runtime:", "repository: ", "tag: ", "airflow:", "2.9.3", "3.1-", "composer-3-airflow-"),
    *(NAME, "[sensors]\n", "sensors:", "default_timeout", "value: ", "9" * 30, "a{99999999999}", "(?i)", "[z-a]"),
)


def test_scrambled_files_raise_nothing_and_give_real_places(tmp_path):
    chance, found = random.Random(0), 0
    for _ in range(150):
        files = {name: "".join(chance.choices(WORDS, k=chance.randrange(60))) for name in FILE_NAMES}
        for option in config(tmp_path, files).all("sensors", "default_timeout"):
            assert "default_timeout" in option.path.read_bytes().decode().split("\n")[option.line - 1].lower()
            found += 1
    assert found > 20
