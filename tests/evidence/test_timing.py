"""What the timing sees, and what follows from it. The differences are sleeps, far larger than any noise."""

import pytest

from dagfix.evidence.options import EvidenceOptions
from evidence.projects import Replacements, dag_file, prove, write

pytestmark = pytest.mark.airflow

SLOW_LIBRARY = "import time\ntime.sleep(0.8)\n"
PLUGIN = "import sys\nif sys.argv[1] in ('scheduler', 'dag-processor'):\n    import slow_library\n"


@pytest.fixture
def root(tmp_path, monkeypatch):
    """Of a project that can import a slow library, also as a provider."""
    monkeypatch.setenv("PYTHONPATH", str(write(tmp_path / "libraries", {"slow_library.py": SLOW_LIBRARY})))
    return tmp_path / "project"


@pytest.mark.parametrize("airflow", ["airflow2", "airflow3"])
def test_a_new_plugin_that_preloads_helps_the_processor_and_no_worker(root, airflow, request):
    changes = Replacements(write(root, {"dags/a.py": dag_file(top="import slow_library")}))
    changes.add("plugin", "plugins/preload.py", "", PLUGIN, about="dags/a.py")
    _, evidence = prove(changes, request.getfixturevalue(airflow), EvidenceOptions(verify=False))
    (file,) = evidence.files
    assert file.before_seconds - file.after_seconds > 0.5
    assert file.after.cold_seconds > 0.7
    assert evidence.fixed_seconds > 0


def test_a_worker_builds_only_the_dag_that_it_needs(root, airflow2):
    loop = "import time\nfor name in 'abcd':\n    time.sleep(0.2); globals()[name] = DAG(name)"
    changes = Replacements(write(root, {"dags/a.py": dag_file(top=loop)}))
    only = "from airflow.utils.dag_parsing_context import get_parsing_context as context\n"
    only += "for name in context().dag_id or 'abcd':"
    changes.add("only one", "dags/a.py", "for name in 'abcd':", only)
    (file,) = prove(changes, airflow2, EvidenceOptions(verify=False))[1].files
    assert file.after.cold_seconds < 0.6 < file.before.cold_seconds


@pytest.mark.parametrize(("codemod", "dropped"), [("speed", ["harmful"]), ("another purpose", [])])
def test_a_change_that_makes_a_pass_slower_is_found_and_dropped(root, airflow2, codemod, dropped):
    """The harmful change is in another file than the one that pays for it."""
    files = {"dags/a.py": dag_file(top="import slow_library  # one two"), "plugins/preload.py": PLUGIN}
    changes = Replacements(write(root, files), codemod)
    changes.add("first", "dags/a.py", "one", "1")
    changes.add("harmful", "plugins/preload.py", "import slow_library", "pass")
    changes.add("last", "dags/a.py", "two", "2")
    rewrite, evidence = prove(changes, airflow2, EvidenceOptions())
    assert [each.finding.subject for each in evidence.slowdowns] == dropped
    assert [each.subject for each in rewrite.findings if each.outcome == "left" and not each.applied] == dropped
    assert (root / "plugins/preload.py" in rewrite.changed) == evidence.slower_than(100) == (not dropped)
    assert {each.status for each in evidence.changes} == {"proved"}
