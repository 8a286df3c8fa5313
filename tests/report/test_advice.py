from dataclasses import replace

import pytest

import sample_runs as samples
from dagfix.evidence.results import DagFacts
from dagfix.report.advice import advice


def advised(root, *files, list_interval=120):
    listing = replace(samples.CONDITIONS.list_interval, seconds=list_interval)
    found = samples.evidence(files, conditions=replace(samples.CONDITIONS, list_interval=listing))
    return [" ".join((tip.text, *tip.items)) for tip in advice(samples.applied(root, found))]


def file(seconds, name="a", **parts):
    return samples.timed(f"dags/{name}.py", seconds, seconds, **parts)


def test_a_quick_project_gets_none(tmp_path):
    assert advised(tmp_path, file(0.1)) == []


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ([file(5)], "from 30 to 120. That cuts the processor's CPU from 4.0 h to 1.0 h a day"),
        ([file(7, number) for number in range(10)], "about 35.0 s, which is more than the 30 s between passes"),
        ([file(7, number) for number in range(40)], "Raise [scheduler] dag_dir_list_interval from 120"),
        ([file(8)], "fail to import. dags/a.py: 16.0 s"),
        ([file(0.3), file(0.1, "b", dags=())], ".airflowignore. That saves 100 ms a pass, or 25%"),
        ([file(0.1, dags=(DagFacts("old", 1, ended="2020-02-01"),))], "old (dags/a.py) ended on 2020-02-01"),
        ([file(0.1, dags=(DagFacts("off", 1, paused_on_creation=True),))], "switched on. off (dags/a.py)"),
    ],
)
def test_advice_follows_the_figures(tmp_path, files, expected):
    assert any(expected in tip for tip in advised(tmp_path, *files))


def test_time_to_spare_is_claimed_only_if_every_file_was_timed(tmp_path):
    assert "time to spare" in advised(tmp_path, file(0.1), list_interval=300)[0]
    assert advised(tmp_path, file(0.1), samples.broken("dags/b.py"), list_interval=300) == []
