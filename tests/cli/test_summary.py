import io
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from dagfix.project.layout import Layout
from dagfix.project.settings import Settings
from dagfix.project.source import Source
from dagfix.project.workspace import Workspace
from dagfix.report.run import Run
from dagfix.report.summary import print_summary
from dagfix.rewrite.engine.change import Advice, Change
from dagfix.rewrite.engine.intended import InlinedSubDag, Rename
from dagfix.rewrite.engine.outcome import Finding, Rewrite

PATH = Path("/project/dags/a.py")
WORKSPACE = Workspace(Layout(PATH.parents[1], (), (), ()), Settings(), {})


def summary(findings, workspace=WORKSPACE, advice=()):
    console = Console(file=io.StringIO(), force_terminal=True, color_system=None, width=80)
    rewrite = Rewrite({PATH: Source(PATH, "")}, findings, advice, {})
    print_summary(console, workspace, Run(workspace.layout, rewrite=rewrite))
    return console.file.getvalue()


def fixed(renames=(), **parts):
    parts["intends"] = (InlinedSubDag(renames),)
    return Finding("x", PATH, 1, 1, "s", "fixed", "m", change=Change(PATH, 1, "s", "t", **parts), applied=True)


def test_it_stays_short_and_leads_with_the_commonest_reason():
    findings = [
        fixed(effect=f"effect {n}", renames=(Rename(f"d.s{n // 10}.t{n}", f"d.s{n // 10}.t{n}", "d"),))
        for n in range(1000)
    ]
    findings += [Finding("x", PATH, n, 1, "s", "left", "m", f"reason {min(n, 40)} " * 12) for n in range(1, 1001)]
    text = summary(findings, advice=[Advice("Try this.", tuple(map(str, range(100))))])
    assert len(text.splitlines()) < 60
    assert max(map(len, text.splitlines())) <= 80
    assert "Left: 1,000\n  961  x: reason 40" in text
    assert "DAG d.s0 -> d\n    task t0 -> s0.t0, and likewise 9 more" in text
    assert "Try this." in text


def test_templated_keys_are_named_unless_their_values_were_checked():
    findings = [fixed(templated_keys=("bucket", "region"))]
    assert "bucket, region" in summary(findings)
    assert "hold none: region." in summary(findings, replace(WORKSPACE, variables={"bucket": "b"}))
    assert "Jinja" not in summary(findings, replace(WORKSPACE, variables={"bucket": "b", "region": "r"}))


def test_a_parent_id_may_hold_dots():
    text = summary([fixed(renames=(Rename("sales.v2.load.copy", "sales.v2.load.copy", "sales.v2"),))])
    assert "DAG sales.v2.load -> sales.v2\n    task copy -> load.copy" in text
