import json

import pytest

from dagfix.errors import DagfixError
from dagfix.project.exports import read_variables
from dagfix.project.load_workspace import load_workspace
from project.trees import DAG, lay_out, names

ASTRO = "airflow:\n  variables:\n    - variable_name: a\n      variable_value: x=1\n    - variable_name:\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("v.json", '\ufeff{"a": "x=1"}'),
        ("v.json", '{"a": {"value": "x=1", "description": null}}'),
        ("v.yaml", "a: x=1"),
        ("v.env", "# note\r\n\r\na=x=1\r\n"),
        ("airflow_settings.yaml", ASTRO),
    ],
)
def test_formats(tmp_path, name, text):
    assert read_variables(lay_out(tmp_path, {name: text}) / name) == {"a": "x=1"}


def test_what_is_not_a_string_is_stored_as_json(tmp_path):
    exported = {"n": 3, "d": {"value": [1], "other": None}}
    values = read_variables(lay_out(tmp_path, {"v.json": json.dumps(exported)}) / "v.json")
    assert {key: json.loads(value) for key, value in values.items()} == exported


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("v.json", '{"a":\n hunter2}', r"v\.json:2: not valid JSON"),
        ("v.json", '["hunter2"]', "not an export"),
        ("v.json", '{"a": "hunter2"}'.encode("utf-16"), "not saved as UTF-8"),
        ("v.yaml", "a: b\nc: hunter2: d", r"v\.yaml:2: not valid YAML"),
        ("v.env", "hunter2", "expected KEY=value"),
    ],
)
def test_an_error_names_the_cause_and_no_value(tmp_path, name, content, cause):
    with pytest.raises(DagfixError, match=cause) as raised:
        read_variables(lay_out(tmp_path, {name: content}) / name)
    assert "hunter2" not in str(raised.value)


def test_shipped_exports_are_found_and_a_value_with_jinja_wins(tmp_path):
    files = {
        "dags/a.py": DAG + "Variable.get('bucket')",
        "conf/dev_variables.json": '{"bucket": "dev", "only_dev": "1"}',
        "conf/prod_variables.json": '{"bucket": "{{ ds }}"}',
        "conf/test_variables.json": '{"bucket": "test"}',
        "ansible/vars.yml": "user: root",
        "broken_variables.json": "{",
    }
    workspace = load_workspace([lay_out(tmp_path, files) / "dags"])
    assert workspace.variables == {"bucket": "{{ ds }}", "only_dev": "1"}
    assert names(workspace, workspace.variables_files) == [name for name in files if name.startswith("conf/")]
    assert "{{ ds }}" not in repr(workspace)


def test_without_an_export_there_are_no_values(tmp_path):
    assert load_workspace([lay_out(tmp_path, {"dags/a.py": DAG}) / "dags"]).variables is None


def test_an_env_file_sets_variables_under_the_spelling_that_the_code_uses(tmp_path):
    files = {
        "dags/a.py": DAG + "Variable.get('Data_Bucket')",
        ".env": "PASSWORD=other\nexport AIRFLOW_VAR_DATA_BUCKET='{{ ds }}'  # daily\nAIRFLOW_VAR_TEAM=\"a b\"\n",
        ".env.example": "AIRFLOW_VAR_OWNER=changeme",
        "db.env": "Data_Bucket=no",
    }
    dags = lay_out(tmp_path, files) / "dags"
    for workspace in (load_workspace([dags]), load_workspace([dags], variables_file=tmp_path / ".env")):
        assert workspace.variables == {"Data_Bucket": "{{ ds }}", "TEAM": "a b", "team": "a b"}
        assert names(workspace, workspace.variables_files) == [".env"]
