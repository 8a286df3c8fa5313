"""Made-up results for the tests of the reports. The rewrite in them is real."""

from dataclasses import replace

from cases import load, write_files
from dagfix.evidence import results as r
from dagfix.report.run import Run
from dagfix.rewrite.engine import passes
from dagfix.rewrite.engine.outcome import accept_safe
from dagfix_codemods import CODEMODS

CONDITIONS = r.Conditions(
    "2.11.2",
    "3.11.7",
    "python",
    ("dags", "plugins"),
    "network namespace",
    ("bucket",),
    (),
    r.Configured(30, "[scheduler] min_file_process_interval"),
    r.Configured(300, "[scheduler] dag_dir_list_interval"),
    r.Configured(30, "[core] dagbag_import_timeout"),
)
FLOOR = r.Estimate(0.02, 0.019, 0.021, 9)
SENSORS = """
from airflow import DAG
from airflow.sensors.bash import BashSensor

with DAG("waits", schedule="@daily"):
    BashSensor(task_id="slow", bash_command={command!r})
    BashSensor(task_id="quick", bash_command="true", poke_interval=5, timeout=60)
"""


def estimate(seconds):
    return r.Estimate(seconds, seconds - 0.01, seconds + 0.01, 5)


def parse(seconds, **parts):
    return r.Parse(None, estimate(seconds), seconds, seconds * 2, **{"dags": (r.DagFacts("d", 3),), **parts})


def timed(path, before, after, verdict=None, **parts):
    verdict = verdict or ("faster" if after < before else "slower" if after > before else "same")
    sides = parse(before, variable_lookups=2), parse(after, **parts)
    return r.FileEvidence(path, *sides, verdict, estimate(after - before), "same", loads=(path,))


def broken(path, cause="ModuleNotFoundError: No module named 'fivetran'"):
    failed = r.Parse(r.LoadFailure(cause, "Install it, or name it with --requirements.", r.Site(path, 4)))
    return r.FileEvidence(path, failed, failed, unproved_because="it does not load")


def evidence(files, verdict="faster", **parts):
    done = [file for file in files if file.change]
    before, after = sum(file.before_seconds for file in done), sum(file.after_seconds for file in done)
    total = r.Totals(len(done), before, after, estimate(after - before), verdict, before, after)
    return replace(r.Evidence(CONDITIONS, tuple(files), total if done else None, FLOOR), **parts)


def many(count):
    """File number n takes n/500 s more than the floor, and most get faster. The first gets slower."""
    cost = r.Cost("import", "pandas", 0.01, r.Site("dags/common.py", 1))
    files = [timed("dags/team_0/file_0.py", 0.02, 0.05)]
    for number in range(1, count):
        before = 0.02 + number / 500
        after = before if number % 10 == 0 else 0.03 + number % 7 / 50 * before
        files.append(timed(f"dags/team_{number % 9}/file_{number}.py", before, min(before, after), costs=(cost,)))
    return files


def migration(dag_id="etl"):
    def graph(nodes, edges):
        return r.TaskGraph(tuple(r.GraphNode(*node) for node in nodes), tuple(edges))

    shared = [("start", "Empty"), ("load.a", "Bash", "load"), ("load.b", "Bash", "load"), ("end", "Empty")]
    before = graph([*shared, ("load", "SubDagOperator")], [("start", "load"), ("load", "end")])
    after = graph(
        [*shared, ("load.join", "Empty", "load", True)],
        [
            ("start", "load.a"),
            ("start", "load.b"),
            ("load.a", "load.join"),
            ("load.b", "load.join"),
            ("load.join", "end"),
        ],
    )
    renames = tuple((f"{dag_id}.load.{name}",) * 2 for name in "ab")
    return r.Migration("dags/etl.py", dag_id, before, after, renames)


def applied(root, found=None, name="waits.py", command="true", **parts):
    project = load(write_files(root, {f"dags/{name}": SENSORS.format(command=command)}))
    rewrite = passes.run(project, [codemod for codemod in CODEMODS if codemod.name == "sensors"], accept_safe)
    if found and found.verified:
        verdicts = (r.ChangeVerdict(finding, "proved", (f"dags/{name}",)) for finding in rewrite.applied)
        found = replace(found, changes=tuple(verdicts))
    return Run(project.layout, found, rewrite=rewrite, **parts)


def three_files(root):
    files = [timed("dags/waits.py", 0.6, 0.1), timed("dags/etl.py", 0.3, 0.3), broken("dags/sync.py")]
    return applied(root, evidence(files, migrations=(migration(),)))


def measured(root, count=2):
    files = [
        r.MeasuredFile(f"dags/f{n}.py", parse(0.5 + n), "slower" if n else "new", 1.0 if n else None)
        for n in range(count)
    ]
    files.append(r.MeasuredFile("dags/sync.py", broken("dags/sync.py").after, "unmeasured"))
    return Run(applied(root).layout, measurement=r.Measurement(CONDITIONS, tuple(files), FLOOR))


HOSTILE = "<img src=x onerror=alert(1)>`|[a](b)*{{7*7}}*[red]&amp;@me\x1b[2J"


def hostile(root):
    """Every text that comes from the user's project is markup."""
    path = f"dags/{HOSTILE}.py"
    cost = r.Cost("line", HOSTILE, 0.1, r.Site(path, 1))
    file = timed(path, 0.6, 0.2, costs=(cost,), dags=(r.DagFacts(HOSTILE, 1, True, "2020-01-01"),))
    file = replace(file, proof="different", differences=(r.Difference(HOSTILE, HOSTILE, "x", HOSTILE),))
    found = evidence([file, broken(path + "2", HOSTILE)], migrations=(migration(HOSTILE),))
    return applied(root, found, f"{HOSTILE}.py", "</pre></script><script>alert(1)</script>")
