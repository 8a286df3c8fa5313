import pytest

from dagfix.errors import DagfixError
from dagfix.project.config import load_settings
from dagfix.project.settings import Settings
from project.trees import lay_out

ALL = """
select = ["imports"]
ignore = ["sensors"]
exclude = ["old/"]
target-version = "2.10"
dag-folders = ["lib"]
import-roots = ["lib"]
heavy-modules = ["ours"]
sensor-timeout = 60
airflow = "2.11"
"""


@pytest.mark.parametrize(
    "files",
    [
        {"dagfix.toml": ALL, "pyproject.toml": "[tool.dagfix]\nsensor-timeout = 1"},
        {"dagfix.toml": "[tool.dagfix]" + ALL},
        {"pyproject.toml": "\ufeff[tool.dagfix]" + ALL.replace("\n", "\r\n")},
    ],
)
def test_every_setting(tmp_path, files):
    assert load_settings(lay_out(tmp_path, files | {"lib/x.py": ""})) == Settings(
        ("imports",), ("sensors",), ("old/",), (2, 10), ("lib",), ("ours",), 60, "2.11", ("lib",)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("target_version = '2.9'", "unknown setting 'target_version'; did you mean 'target-version'"),
        ("zzz = 1", "choose from select, ignore"),
        ("target-version = 2.10", "in quotes"),
        ("target-version = '1.10'", "from 2.0 to 3.x"),
        ("select = 'imports'", "select: expected a list of strings"),
        ("sensor-timeout = true", "seconds above 0"),
        ("import-roots = ['gone']", "'gone' is not a folder"),
        ("select = [", "cannot be read"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, message):
    with pytest.raises(DagfixError, match=rf"dagfix\.toml.*{message}"):
        load_settings(lay_out(tmp_path, {"dagfix.toml": text}))
