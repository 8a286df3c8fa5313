"""Both sides load their own copy of the code, wherever the real one is."""

import pytest

from dagfix.evidence.options import EvidenceOptions
from dagfix.workflows.compare import compare
from evidence.projects import Replacements, dag_file, project_at, prove, write

pytestmark = pytest.mark.airflow

LOAD_ONLY = EvidenceOptions(measure=False)


def test_two_folders_of_one_repository_with_a_plugin_that_ends_the_process(airflow2, tmp_path):
    uses_helper = dag_file("Bash(task_id='t', bash_command=helper.COMMAND)", "import helper")
    files = {"old/helper.py": "COMMAND = 'a'", "new/helper.py": "COMMAND = 'b'", "new/added.py": dag_file()}
    for folder in ("old", "new"):
        files |= {f"{folder}/edited.py": uses_helper, f"{folder}/kept.py": dag_file("Empty(task_id='t', doc=__file__)")}
    write(tmp_path, files | {"plugins/quits.py": "import os\nos._exit(1)\n"})
    (old, airflow), (new, _) = (project_at(tmp_path, airflow2, folder) for folder in ("old", "new"))
    evidence = compare(old, new, airflow, LOAD_ONLY)
    assert any("plugins" in note for note in evidence.conditions.notes)
    assert {file.path: list(map(str, file.differences)) for file in evidence.files} == {
        "new/added.py": ["d: the DAG is new"],
        "new/edited.py": ["d.t: bash_command was 'a', is 'b'"],
        "new/kept.py": [],
    }


@pytest.mark.parametrize(("module", "on_path"), [("library", "checkout"), ("checkout.library", ".")])
def test_pythonpath_does_not_lead_to_the_real_project(airflow2, tmp_path, monkeypatch, module, on_path):
    files = {"dags/a.py": dag_file(top=f"from {module} import A"), "library.py": "A = 1\n"}
    changes = Replacements(write(tmp_path / "checkout", files))
    changes.add("breaks", "library.py", "A = 1", "")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / on_path))
    _, evidence = prove(changes, airflow2, LOAD_ONLY)
    assert [rejection.finding.subject for rejection in evidence.rejected] == ["breaks"]
    assert evidence.files[0].proof == "same"
