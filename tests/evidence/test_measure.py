"""`measure` and its history. How accurate the times are is for benchmarks/timing.py."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from dagfix.errors import DagfixError
from dagfix.evidence.options import EvidenceOptions
from dagfix.evidence.results import Cost, DagFacts, Estimate, NetworkAttempt, Parse, Site
from dagfix.evidence.timing.history import History, Record
from dagfix.workflows.measure import measure
from evidence.projects import FIRST_LINE, dag_file, project_at, write

SITE = Site("dags/a.py", 3)
PARSE = Parse(
    warm=Estimate(1, 0.5, 1.5, 3),
    costs=(Cost("import", "pandas", 0.5, SITE), Cost("airflow", "serialising", 0.1)),
    network=(NetworkAttempt("socket.connect", SITE),),
    dags=(DagFacts("d", 1),),
)
RECORD = Record(PARSE, [[1.0, 0.9]], {"dags/a.py": "digest"}, 0.1)


@pytest.mark.airflow
def test_a_second_run_skips_what_has_not_changed(airflow3, tmp_path):
    beside = "__file__.replace('optional.py', 'local.ini')"
    files = {
        "dags/imports.py": dag_file(top="import pandas"),
        "dags/uses_module.py": dag_file(top="import helper"),
        "dags/uses_data.py": dag_file(top="open(__file__.replace('uses_data.py', 'tables.txt')).read()"),
        "dags/lists.py": dag_file(top="import glob\nglob.glob(__file__.replace('lists.py', 'configs/*/*.yaml'))"),
        "dags/optional.py": dag_file(top=f"import contextlib\nwith contextlib.suppress(OSError): open({beside})"),
        "dags/configs/team/a.yaml": "",
        "dags/broken.py": dag_file(top="import not_installed"),
        "dags/helper.py": "",
        "dags/tables.txt": "a",
    }
    first = measure(*project_at(write(tmp_path, files), airflow3), EvidenceOptions(), iterations=2)
    assert [file.verdict for file in first.files] == [*["new"] * 5, "unmeasured"]
    assert first.fixed_seconds > 0
    times = [file.seconds for file in first.files[:3]]
    assert times == sorted(times, reverse=True)
    slow = next(file for file in first.files if file.path == "dags/imports.py").parse
    assert slow.warm.samples == 2
    assert ("import", "pandas", Site("dags/imports.py", FIRST_LINE)) in [(c.kind, c.label, c.site) for c in slow.costs]

    write(tmp_path, {"dags/helper.py": "A = 1\n", "dags/tables.txt": "b"})
    write(tmp_path, {"dags/configs/team/b.yaml": "", "dags/local.ini": "", "dags/notes.txt": ""})
    second = measure(*project_at(tmp_path, airflow3), EvidenceOptions(), iterations=1, order="asc", skip_unchanged=True)
    assert [file.path for file in second.files if file.skipped] == ["dags/imports.py"]
    assert {file.path: file.previous_seconds for file in second.files} == {f.path: f.seconds for f in first.files}
    times = [file.seconds for file in second.files[:3]]
    assert times == sorted(times)


@pytest.mark.airflow
def test_a_newer_or_another_export_is_a_change_for_the_files_that_look_values_up(airflow2, tmp_path):
    reads = dag_file(top="from airflow.hooks.base import BaseHook\nBaseHook.get_connection('db')")
    write(tmp_path, {"older.json": '{"db": "postgres://other"}'})
    write(tmp_path, {"dags/reads.py": reads, "dags/plain.py": dag_file(), "db.json": '{"db": "postgres://host"}'})
    options = EvidenceOptions(connections_file=tmp_path / "db.json")

    def skipped():
        measured = measure(*project_at(tmp_path, airflow2), options, iterations=1, skip_unchanged=True)
        return sorted(file.path for file in measured.files if file.skipped)

    assert skipped() == []
    assert skipped() == ["dags/plain.py", "dags/reads.py"]
    options.connections_file.touch()
    assert skipped() == ["dags/plain.py"]
    options = EvidenceOptions(connections_file=tmp_path / "older.json")
    assert skipped() == ["dags/plain.py"]


@pytest.mark.airflow
def test_a_history_of_the_first_release_is_compared_with_and_a_timeout_has_its_costs(airflow3, tmp_path):
    write(tmp_path, {"dags/old.py": dag_file(), "dags/hangs.py": dag_file(top="import time\ntime.sleep(600)")})
    project, airflow = project_at(tmp_path, airflow3)
    write_first_history(tmp_path, f"Airflow {airflow.version}, Python {airflow.python_version}, {airflow.python}")
    old, hangs = measure(project, airflow, EvidenceOptions(seconds_per_file=4), iterations=1).files
    assert old.previous_seconds == pytest.approx(0.6298, abs=1e-4)
    assert (hangs.parse.costs[0].label, hangs.parse.costs[0].site.line) == ("time.sleep(600)", FIRST_LINE + 1)


def write_first_history(root, environment):
    (root / ".dagfix").mkdir()
    with closing(sqlite3.connect(root / ".dagfix/history.sqlite")) as database, database:
        database.executescript(Path(__file__).with_name("history_of_0_1.sql").read_text())
        database.execute("UPDATE runs SET environment = ?", [environment])


def test_a_history_of_the_first_release_opens_whole_and_is_added_to(tmp_path):
    write_first_history(tmp_path, "one")
    History(tmp_path, "one").add({"a": RECORD}, reset=False)
    latest = History(tmp_path, "one").latest()
    old = latest["dags/old.py"]
    assert latest["a"].parse == PARSE
    assert (old.started, len(old.samples), list(old.digests)) == ("2026-12-31T07:37:53+00:00", 3, ["dags/old.py"])
    assert (old.parse.warm.samples, old.parse.variable_lookups, old.parse.dags) == (3, 1, (DagFacts("old", 0),))
    assert [(cost.label, cost.site.line) for cost in old.parse.costs] == [("pandas", 7), ("time.sleep(0.1)", 6)]
    assert old.parse.cold_seconds == pytest.approx(0.3991, abs=1e-4)


def test_history_gives_each_files_latest_record_in_the_same_environment(tmp_path):
    history = History(tmp_path, "one")
    history.add({"a": RECORD, "b": RECORD}, reset=False)
    history.add({"a": Record(PARSE, [[2.0, 2.0]], {}, 0.2)}, reset=False)
    latest = history.latest()
    assert {path: record.samples for path, record in latest.items()} == {"a": [[2.0, 2.0]], "b": [[1.0, 0.9]]}
    assert latest["b"].parse == PARSE
    assert History(tmp_path, "another").latest() == {}


@pytest.mark.parametrize("damage", ["bytes", "version"])
def test_an_unusable_history_is_named_and_can_be_reset(tmp_path, damage):
    history, path = History(tmp_path, "one"), tmp_path / ".dagfix" / "history.sqlite"
    history.add({"a": RECORD}, reset=False)
    if damage == "bytes":
        path.write_bytes(b"not a database" * 100)
    else:
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA user_version = 99")
    with pytest.raises(DagfixError, match="--reset-history"):
        history.latest()
    history.add({"b": RECORD}, reset=True)
    assert history.latest().keys() == {"b"}
