from dataclasses import replace

from cases import load, write_files
from dagfix.analysis.libraries.installed import Libraries
from dagfix.analysis.project import Project
from dagfix_codemods import imports

INSTALLED = {
    "wrapper/__init__.py": "from .paths import Path\n",
    "wrapper/paths.py": "from . import errors\nimport boto3\n",
    "toolbox/__init__.py": "import os\nimport sqlalchemy\n",
    "toolbox/frames.py": "from wrapper import Path\n",
    "toolbox/text.py": "def table():\n    import pandas\n",
    "sqlalchemy/__init__.py": "import numpy\n",
}


def test_a_library_is_heavy_from_the_part_that_imports_a_heavy_one(tmp_path):
    libraries = Libraries([write_files(tmp_path, INSTALLED)])
    names = ["wrapper.Path", "toolbox.frames.read", "toolbox.text", "toolbox", "absent.name"]
    assert list(map(libraries.heavy_part, names)) == ["wrapper", "toolbox.frames", None, None, None]


def test_its_import_moves_only_when_the_environment_is_known(tmp_path):
    text = "from airflow import DAG\nfrom wrapper import Path\nDAG('a')\ndef run():\n    return Path()\n"
    project = load(write_files(tmp_path / "project", {"dags/a.py": text}))
    assert list(imports.find(project)) == []
    workspace = replace(project.workspace, site_packages=(write_files(tmp_path / "site", INSTALLED),))
    assert [change.title for change in imports.find(Project(workspace))] == ["Import wrapper in run()"]
