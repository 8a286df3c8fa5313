"""The HTML report, in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import pytest
from pypdf import PdfReader

import sample_runs as samples
from cases import write_files
from dagfix.evidence import results as r
from dagfix.report.files import write_report

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(CHROMIUM is None and not os.environ.get("CI"), reason="chromium is not on PATH"),
]

WATCH = "<script>const faults = []; onerror = alert = (fault) => faults.push(fault);</script>"
DRIVER = """<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const seen = (selector) => all(selector).filter((node) => node.checkVisibility()).map((node) => node.innerText);
const press = (selector, text) => all(selector).find((node) => node.textContent.startsWith(text)).click();
const result = (() => { %s })();
document.body.dataset.result = JSON.stringify({ result, faults });
</script>"""


def chromium(folder, *arguments):
    assert CHROMIUM, "chromium is not on PATH"
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={folder / 'profile'}"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    return subprocess.run([CHROMIUM, *flags, *arguments], capture_output=True, timeout=120, check=True)


def in_browser(folder, run, script, *, dark=False, width=1200):
    """What the script returns once the page has loaded. The page may raise no error and no alert."""
    page = folder / "report.html"
    write_report(page, run)
    text = page.read_text(encoding="utf-8")
    page.write_text(text.replace("<head>", "<head>" + WATCH) + DRIVER % script, encoding="utf-8")
    flags = [f"--window-size={width},900", f"--blink-settings=preferredColorScheme={0 if dark else 1}"]
    done = chromium(folder, *flags, "--dump-dom", page.as_uri())
    answer = json.loads(html.unescape(re.search(r'<body data-result="([^"]*)"', done.stdout.decode())[1]))
    assert answer["faults"] == []
    return answer["result"]


def test_the_page_tells_the_run_in_order(tmp_path):
    script = """
        const widths = all(".totals .bar").map((bar) => bar.getBoundingClientRect().width);
        return {
            title: seen("h1")[0], sections: seen("h2"), figures: seen(".figures .value"), added: seen(".diff .add"),
            ids: seen("#rename-rows tr"), boxes: all("figure g").map((box) => box.classList[0]),
            shares: widths.map((width) => Math.round((90 * width) / widths[0])),
            links: all("[href], [src]").filter((node) => !document.getElementById(node.hash?.slice(1))).length,
        };"""
    page = in_browser(tmp_path, samples.three_files(tmp_path), script)
    assert page["title"] == "1 of 1 change proved. A parse pass takes 400 ms, down from 900 ms"
    assert page["shares"] == [90, 40, 4]
    assert page["figures"] == ["-56%", "0.72 h → 0.32 h", "4 → 0", "1 of 1", "1"]
    assert [title.split()[0] for title in page["sections"]] == ["Parse", "Changes", "Proof", "SubDAGs", "What"]
    assert any('mode="reschedule"' in line for line in page["added"])
    assert page["ids"][0].split()[:4] == ["etl", "load", "etl", "none:"]
    assert page["ids"][1].split() == ["etl.load", "a", "etl", "load.a"]
    assert [page["boxes"].count(kind) for kind in ("subdag", "group", "added")] == [1, 1, 1]
    assert page["links"] == 0, "every link leads into the page, and nothing is fetched"


def test_a_thousand_files_can_be_sorted_filtered_and_shown(tmp_path):
    script = """
        const names = () => seen("#file-rows .path").map((path) => path.split("/").pop());
        const steps = { first: names() };
        press("#files th button", "Before");
        steps.slowest = names();
        press("#files th button", "Before");
        steps.quickest = names();
        const filter = document.querySelector("#files input");
        const type = (text) => { filter.value = text; filter.dispatchEvent(new Event("input")); };
        type("FILE_77.");
        steps.filtered = names();
        type("no such file");
        steps.message = seen("#files .nothing");
        type("");
        return { ...steps, all: names().length };"""
    steps = in_browser(tmp_path, samples.applied(tmp_path, samples.evidence(samples.many(1000))), script)
    assert steps["first"][0] == "file_0.py", "the file that got slower leads"
    assert steps["message"] == ["Nothing matches “no such file”."]
    assert steps["slowest"][:2] == ["file_999.py", "file_998.py"]
    assert steps["quickest"][:2] == ["file_0.py", "file_1.py"]
    assert (steps["filtered"], steps["all"]) == (["file_77.py"], 1000)


@pytest.mark.parametrize("dark", [False, True])
def test_text_can_be_read_in_both_themes_on_a_narrow_screen(tmp_path, dark):
    script = """
        const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
        const light = (colour) => [0.2126, 0.7152, 0.0722].reduce(
            (sum, weight, index) => sum + weight * ((channels(colour)[index] / 255 + 0.055) / 1.055) ** 2.4, 0.05);
        const behind = (node) => {
            const colour = getComputedStyle(node).backgroundColor;
            return channels(colour)[3] === 0 ? behind(node.parentElement) : colour;
        };
        const ratios = all("body :not(script, svg *)").filter((node) => node.firstChild?.data?.trim()).map(
            (node) => light(getComputedStyle(node).color) / light(behind(node)));
        return {
            contrast: Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio))),
            isDark: light(behind(document.body)) < 0.1,
            overflow: document.documentElement.scrollWidth - innerWidth,
        };"""
    page = in_browser(tmp_path, samples.three_files(tmp_path), script, dark=dark, width=500)
    assert page["isDark"] == dark
    assert page["contrast"] >= 4.5
    assert page["overflow"] <= 0


def test_the_users_text_stays_text(tmp_path):
    script = """return {
        elements: all("main img, main script").length,
        sections: all("section[id]").filter((node) => node.textContent.includes("<img src=x")).map((node) => node.id),
        source: all(".diff")[0].textContent,
    };"""
    page = in_browser(tmp_path, samples.hostile(tmp_path), script)
    assert page["elements"] == 0
    assert page["sections"] == ["files", "time", "changes", "proof", "subdags", "left", "advice"]
    assert "</pre></script><script>alert(1)</script>" in page["source"]


def test_a_measurement_has_no_proof_and_compares_with_the_last_run(tmp_path):
    page = in_browser(
        tmp_path, samples.measured(tmp_path), 'return [seen("h1"), seen("#files th button"), seen("h2")];'
    )
    assert page[0] == ["A parse pass takes 2.00 s"]
    assert page[1] == ["File", "Last run", "Now", "Change", "Cold", "Look-ups"]
    assert "Proof" not in page[2]


def held_back(root):
    """Two helpers load, and the DAG file that was to be changed does not."""
    helpers = [replace(samples.timed(f"dags/helper{n}.py", 0.1, 0.1), has_dags=False) for n in (1, 2)]
    run = samples.applied(root, samples.evidence([*helpers, samples.broken("dags/waits.py")], "same"))
    doubt = r.Doubt("it loads on neither side: no `fivetran`", "Install it.", "dags/waits.py")
    changes = tuple(replace(each, status="held_back", doubt=doubt) for each in run.evidence.changes)
    return replace(run, evidence=replace(run.evidence, changes=changes))


def test_unproved_files_are_listed_and_helpers_support_no_claim_about_time(tmp_path):
    script = """return [
        seen("h1")[0], seen(".totals"), seen("#unproved-rows td"), seen("#unproved-rows code"), seen(".pill.good")];"""
    title, totals, cells, code, green = in_browser(tmp_path, held_back(tmp_path), script)
    assert title.startswith("0 of 1 change proved") and "parse pass" not in title
    assert (totals, green, code) == ([], [], ["fivetran"])
    assert cells == [
        "dags/waits.py\nheld back",
        "before and afterwards",
        "it loads on neither side: no fivetran",
        "Install it.",
    ]


def test_a_row_opens_to_its_costs_and_an_ignored_file_says_so(tmp_path):
    ignored = replace(samples.timed("dags/old.py", 0.2, 0), after=None)
    run = samples.applied(tmp_path, samples.evidence([*samples.many(2), ignored]))
    script = """
        const row = all("#file-rows tr").find((one) => one.dataset.match.endsWith("file_1.py"));
        const before = seen(".costs li");
        row.cells[3].click();
        return [before, seen(".costs li"), seen("#file-rows td > small")];"""
    before, after, notes = in_browser(tmp_path, run, script)
    assert (before, after[0].split()) == ([], ["10", "ms", "import", "pandas", "dags/common.py:1"])
    assert notes == ["Airflow no longer parses this file."]


def many_changes(root):
    """Each of 20 files has a sensor."""
    files = {f"dags/wait_{n}.py": samples.SENSORS.format(command="true " + "x" * 150 + f" end{n}") for n in range(20)}
    write_files(root, files)
    return samples.applied(root, samples.evidence(samples.many(40), migrations=(samples.migration(),)))


def test_changes_are_filtered_by_the_files_that_they_edit_and_folded_ones_can_be_found(tmp_path):
    script = """
        const folded = all(".change[hidden]").map((change) => change.getAttribute("hidden"));
        const filter = document.querySelector("#changes input");
        filter.value = "wait_19.py";
        filter.dispatchEvent(new Event("input"));
        return [[...new Set(folded)], seen(".change summary code")];"""
    assert in_browser(tmp_path, many_changes(tmp_path), script) == [["until-found"], ["dags/wait_19.py:5"]]


def test_a_phone_shows_every_figure_and_id_without_a_swipe(tmp_path):
    """Chromium has no window so narrow, so the page is put in a frame."""
    write_report(tmp_path / "inner.html", many_changes(tmp_path))
    script = """<script>onload = () => {
        const cells = [...frames[0].document.querySelectorAll("td")].filter((cell) => cell.checkVisibility());
        const edges = cells.map((cell) => cell.getBoundingClientRect().right);
        document.body.innerText = JSON.stringify([cells.length, Math.max(...edges)]);
    }</script>"""
    inner = html.escape((tmp_path / "inner.html").read_text(encoding="utf-8"))
    (tmp_path / "phone.html").write_text(
        f'<body><iframe width="390" srcdoc="{inner}"></iframe>{script}', encoding="utf-8"
    )
    done = chromium(tmp_path, "--dump-dom", (tmp_path / "phone.html").as_uri())
    cells, right_edge = json.loads(re.search(r"<body>(.*)</body>", done.stdout.decode())[1])
    assert cells > 40 * 7
    assert right_edge <= 390


def test_print_holds_every_row_column_and_diff_line(tmp_path):
    write_report(tmp_path / "report.html", many_changes(tmp_path))
    chromium(tmp_path, f"--print-to-pdf={tmp_path / 'report.pdf'}", (tmp_path / "report.html").as_uri())
    text = "".join("".join(page.extract_text() for page in PdfReader(tmp_path / "report.pdf").pages).split())
    assert [n for n in range(40) if f"file_{n}.py" not in text] == []
    assert [n for n in range(20) if f"end{n}'" not in text] == []
    assert "Look-upsProof" in text
