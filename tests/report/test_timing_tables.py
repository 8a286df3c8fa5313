import io
import json
from dataclasses import replace

import pytest
from rich.console import Console

import sample_runs as samples
from dagfix.evidence.results import Difference, LoadFailure, Parse
from dagfix.report.document import as_json
from dagfix.report.run import Run
from dagfix.report.timing import print_evidence, print_measurement


def printed(show, result, terminal=True):
    stream = io.StringIO()
    show(Console(file=stream, width=80, force_terminal=terminal, color_system=None), result)
    return stream.getvalue().splitlines()


def row(lines, start):
    return next(line for line in lines if line.startswith(start)).removeprefix(start).split()


def test_the_table_has_before_after_and_floor(tmp_path):
    lines = printed(print_evidence, samples.three_files(tmp_path).evidence)
    assert row(lines, "dags/waits.py")[:5] == ["600", "ms", "100", "ms", "-83%"]
    assert row(lines, "One pass over 2 files")[:5] == ["900", "ms", "400", "ms", "-56%"]
    assert row(lines, "Floor")[-2:] == ["40", "ms"]
    assert "Proof on Airflow 2.11.2: 2 of 3 files give the same DAGs; 1 could not be compared." in " ".join(lines)
    assert "     dags/sync.py:4" in lines


def test_the_fixed_cost_is_in_what_people_see_and_lookups_are_apart():
    files = [samples.timed("dags/a.py", 0.9, 0.1), replace(samples.timed("dags/ignored.py", 0.1, 0), after=None)]
    conditions = replace(samples.CONDITIONS, lookup_seconds=0.025)
    evidence = samples.evidence(files, fixed_seconds=0.1, conditions=conditions)
    lines = printed(print_evidence, evidence)
    assert row(lines, "dags/a.py")[:5] == ["1.00", "s", "200", "ms", "-80%"]
    assert row(lines, "One pass over 2 files")[:5] == ["1.20", "s", "200", "ms", "-83%"]
    assert row(lines, "A parse pass is")[:3] == ["1.00", "s", "faster"]
    assert row(lines, "DAG processor CPU a day:")[:5] == ["0.96", "h", "->", "0.16", "h,"]
    assert row(lines, "Look-ups come on top, at 25 ms each:")[:5] == ["100", "ms", "->", "0", "ms"]
    total = json.loads(as_json(Run(None, evidence)))["total"]
    assert [total[key] for key in ("before_s", "after_s", "floor_s", "fixed_s")] == [1, 0.1, 0.02, 0.1]
    assert (total["before_cpu_hours_per_day"], total["before_with_fixed_s"]) == pytest.approx((0.8, 1.2))


def test_a_thousand_files_fit_a_screen_and_the_slower_one_shows():
    long = samples.timed("dags/" + "a_long_folder/" * 8 + "end.py", 9, 1)
    lines = printed(print_evidence, samples.evidence([*samples.many(999), long]))
    assert len(lines) < 38
    assert max(map(len, lines)) <= 80
    assert "+150%" in row(lines, "dags/team_0/file_0.py")
    assert any(line.startswith("985 more files") for line in lines)


def test_what_was_switched_off_is_said():
    lines = printed(print_evidence, samples.evidence([], verified=False, measured=False))
    assert [line.partition(":")[0] for line in lines if line.startswith("Not")] == ["Not proved", "Not timed"]


def test_files_that_do_not_load_are_not_said_to_differ():
    text = "\n".join(printed(print_evidence, samples.evidence([samples.broken("dags/a.py")])))
    assert "Not proved: no file was shown to give the same DAGs" in text
    assert "0 of" not in text


def test_a_comparison_shows_nothing_unless_a_file_loads_on_both_sides():
    fine = samples.timed("dags/a.py", 1, 1)
    mended = replace(samples.broken("dags/b.py"), after=fine.after)
    for verified in (True, False):
        assert samples.evidence([mended], verified=verified).shows_nothing
        assert not samples.evidence([mended, fine], verified=verified).shows_nothing


def test_one_file_with_many_differences_does_not_hide_another():
    many = tuple(Difference("d", f"t{n}", "owner", "owner differs") for n in range(100))
    files = [replace(samples.timed(f"dags/{name}.py", 1, 1), proof="different", differences=many) for name in "ab"]
    assert "  dags/b.py: d.t0: owner differs" in printed(print_evidence, samples.evidence(files))


def test_edited_functions_are_named_once_for_all_files():
    files = [replace(file, edited_functions=(f"f{n}", "shared")) for n, file in enumerate(samples.many(30))]
    text = " ".join(printed(print_evidence, samples.evidence(files)))
    assert text.count("Edited functions") == 1
    assert "f0(), f1(), f10() and 28 more" in text


def test_import_roots_and_placeholders_are_said(tmp_path):
    text = " ".join(printed(print_evidence, samples.three_files(tmp_path).evidence))
    assert "Import roots: dags, plugins" in text
    assert "Jinja inside them was not checked: bucket." in text


def test_a_log_gets_the_cure_wrapped_and_the_cause_whole():
    failure = LoadFailure("cause " * 30 + "end", "cure " * 40)
    file = replace(samples.broken("dags/a.py"), after=Parse(failure))
    lines = printed(print_evidence, samples.evidence([file]), terminal=False)
    assert [line.strip() for line in lines if len(line) > 80] == [f"1  {failure.cause} (before and afterwards)"]


def test_a_measurement_is_cut_on_a_terminal_but_not_in_a_pipe(tmp_path):
    measurement = samples.measured(tmp_path, 100).measurement
    assert row(printed(print_measurement, measurement), "60 more files")[-2:] == ["60", "slower"]
    assert sum(line.startswith("dags/f") for line in printed(print_measurement, measurement, terminal=False)) == 100


def test_the_users_text_cannot_act_on_the_terminal(tmp_path):
    text = "\n".join(printed(print_evidence, samples.hostile(tmp_path).evidence))
    assert "\x1b" not in text
    assert "[red]" in text
