import json
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

import sample_runs as samples
from dagfix.errors import DagfixError
from dagfix.evidence.results import Difference, Rejection
from dagfix.report.files import write_report
from dagfix.report.headline import headline


def written(folder, run, ending):
    write_report(folder / "out" / f"report.{ending}", run)
    return (folder / "out" / f"report.{ending}").read_text(encoding="utf-8")


def test_json_has_the_keys_of_the_contract(tmp_path):
    document = json.loads(written(tmp_path, samples.three_files(tmp_path), "json"))
    assert document["schema"] == 1
    assert [document["total"][key] for key in ("before_s", "after_s", "floor_s")] == pytest.approx([0.9, 0.4, 0.04])
    assert [
        [file[key] for key in ("path", "before_s", "after_s", "verdict", "proof")] for file in document["files"]
    ] == [
        ["dags/waits.py", 0.6, 0.1, "faster", "same"],
        ["dags/etl.py", 0.3, 0.3, "same", "same"],
        ["dags/sync.py", None, None, "unmeasured", "unproved"],
    ]
    assert document["renames"][0] == {"old_dag": "etl.load", "old_task": "a", "new_dag": "etl", "new_task": "load.a"}
    assert (document["slots_freed"], document["changes"][0]["proof"]) == (1, "same")


def test_a_file_with_no_dag_does_not_lift_the_floor_above_the_pass(tmp_path):
    files = [samples.timed("dags/a.py", 0.5, 0.021), samples.timed("dags/b.py", 0.005, 0.005, dags=())]
    document = json.loads(written(tmp_path, samples.applied(tmp_path, samples.evidence(files)), "json"))
    assert document["total"]["floor_s"] == pytest.approx(0.025)


def test_json_of_a_measurement(tmp_path):
    files = json.loads(written(tmp_path, samples.measured(tmp_path), "json"))["files"]
    assert [[file[key] for key in ("seconds", "previous_s", "verdict")] for file in files] == [
        [0.5, None, "new"],
        [1.5, 1.0, "slower"],
        [None, None, "unmeasured"],
    ]


@pytest.mark.parametrize("ending", ["html", "md"])
def test_without_airflow_nothing_is_claimed(tmp_path, ending):
    text = written(tmp_path, samples.applied(tmp_path, written=False, no_evidence_because="this was a dry run"), ending)
    assert "dagfix would make 1 change in 1 file" in text
    assert "Parse time was not measured, because this was a dry run." in text
    assert "The DAGs were not compared" in text
    assert "parse pass" not in text


def test_a_difference_that_the_samples_do_not_support_is_no_gain(tmp_path):
    run = samples.applied(tmp_path, samples.evidence([samples.timed("dags/a.py", 0.5, 0.495, "same")], "same"))
    assert headline(run)[0] == "1 of 1 change proved. No measurable change: a parse pass takes 495 ms"
    assert "-1%" not in written(tmp_path, run, "md")


@pytest.mark.parametrize("ending", ["html", "md", "json"])
def test_a_rejected_change_is_named_with_its_difference(tmp_path, ending):
    run = samples.three_files(tmp_path)
    rejection = Rejection(run.waiting[0], "dags/waits.py", (Difference("waits", "quick", "pool", "pool was A, is B"),))
    run = replace(run, evidence=replace(run.evidence, rejected=(rejection,)))
    assert "waits.quick: pool was A, is B" in written(tmp_path, run, ending)


@pytest.mark.parametrize("ending", ["html", "md"])
def test_a_proof_made_with_a_placeholder_says_what_it_did_not_check(tmp_path, ending):
    run = samples.three_files(tmp_path)
    finding = replace(run.applied[0], change=replace(run.changes[0], templated_keys=("bucket",)))
    run = replace(run, rewrite=replace(run.rewrite, findings=(finding,)))
    assert "bucket: not checked, since it had a placeholder" in written(tmp_path, run, ending)


def test_markdown_fits_a_pull_request_and_keeps_what_got_slower(tmp_path):
    files = [*samples.many(1000), *(samples.broken(f"dags/{n}.py", f"error {n} " + "x" * 9000) for n in range(500))]
    migrations = tuple(samples.migration(f"dag_{n}" * 60) for n in range(500))
    text = written(tmp_path, samples.applied(tmp_path, samples.evidence(files, migrations=migrations)), "md")
    assert len(text) < 65_536
    assert "| `dags/team_0/file_0.py` | 20 ms | 50 ms | +150% |" in text
    assert "and 985 more" in text


def test_the_users_text_stays_text_in_markdown(tmp_path):
    text = written(tmp_path, samples.hostile(tmp_path), "md")
    blocks = MarkdownIt("commonmark").enable("table").parse(text)
    inline = [token for block in blocks for token in block.children or ()]
    shown = samples.HOSTILE.replace("\x1b", "\\x1b")
    assert {token.type for token in inline} == {"text", "code_inline", "strong_open", "strong_close"}
    assert not any("img" in block.content for block in blocks if block.type == "html_block")
    assert f"dags/{shown}.py" in [token.content for token in inline if token.type == "code_inline"]
    assert any(shown.replace("@", "@\u200b") in token.content for token in inline if token.type == "text")


@pytest.mark.parametrize(("name", "cause"), [("r.txt", "must end in"), ("a.md", "is a folder"), ("f/r.md", "writable")])
def test_a_bad_path_names_its_cause(tmp_path, name, cause):
    (tmp_path / "a.md").mkdir()
    (tmp_path / "f").touch()
    with pytest.raises(DagfixError, match=cause):
        write_report(tmp_path / name, samples.applied(tmp_path))
