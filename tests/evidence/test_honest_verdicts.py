"""What counts as proved, where one plain load does not show everything."""

import pytest

from dagfix.evidence.options import EvidenceOptions
from dagfix.workflows.compare import compare
from evidence.projects import FIRST_LINE, HEADER, Replacements, dag_file, project_at, prove, write

pytestmark = pytest.mark.airflow

PROVE = EvidenceOptions(measure=False)
TOP = "import enum, json, os, socket\nimport stage\n"
STAGE = """\
import enum, os
def setting(name, default=None):
    return os.environ.get(name, default)
class Stage(enum.Enum):
    DEV = "dev"
    PROD = "prod"
LIVE = ("staging", "prod")
def is_live():
    return setting("STAGE", "dev").lower() in LIVE
"""


def gated(condition, top=""):
    build = "with DAG('d', start_date=START):\n        Bash(task_id='t', bash_command='old')"
    return f"{HEADER}{TOP}{top}\nif {condition}:\n    {build}\n"


def echo(command, top=""):
    return dag_file(f"Bash(task_id='t', bash_command={command})", TOP + top)


def edited(text, old="'old'", new="'new'"):
    assert old in text
    return text, text.replace(old, new)


GATES = {
    "getenv": gated("os.getenv('ENV') == 'prod'"),
    "reversed": gated("'prod' == os.environ['ENV']"),
    "unequal": gated("ENV != 'dev'", "ENV = os.environ.get('ENV', 'dev')"),
    "set": gated("os.getenv('ENV', '').lower() in {'prod', 'live'}"),
    "prefix": gated("os.getenv('ENV', '').startswith('prod')"),
    "truth": gated("os.getenv('ENABLED')"),
    "present": gated("'ENABLED' in os.environ"),
    "number": gated("int(os.getenv('SHARDS', '0')) > 3"),
    "variable": gated("Variable.get('env', 'dev') == 'prod'"),
    "empty_variable": gated("not Variable.get('disabled')"),
    "json": gated("Variable.get('config', deserialize_json=True)['env'] == 'prod'"),
    "helper": gated("stage.is_live()"),
    "enumeration": gated("stage.Stage(os.getenv('ENV', 'dev')) == stage.Stage.PROD"),
    "table": gated("{'dev': False, 'prod': True}[os.getenv('ENV', 'dev')]"),
    "two_keys": gated("A == 'x' and B == 'y'", "A, B = os.getenv('A'), os.getenv('B')"),
    "nested_keys": gated("os.getenv('A') == 'x' and os.getenv('B') == 'y'"),
}
ON_A_HOST = gated("socket.gethostname() == 'scheduler-1' and not os.getenv('REGION', '').isdigit()")
NEEDS_A_PACKAGE = dag_file(top="import no_such_package\nimport edited")
BY_HOST = "if socket.gethostname() == 'scheduler-1':\n    import unreached"
ENTRY = "Variable.get('config', deserialize_json=True).get('table', 'old')"

DIFFERENT = {
    **{f"gate_{name}": (*edited(text), "bash_command was 'old', is 'new'") for name, text in GATES.items()},
    "undefined_name": (*edited(GATES["getenv"], new="undefined"), "NameError"),
    "gate_removed": (*edited(GATES["getenv"], "if os.getenv", "if True or os.getenv"), "the DAG is new"),
    "branch_of_a_dag": (*edited(echo("'old' if os.getenv('ENV') == 'prod' else 'x'")), "(with ENV='prod')"),
    "environment_key": (*edited(echo("os.getenv('old', 'x')")), "environment variable new, and no longer old"),
    "other_of_two_keys": (
        *edited(echo("'x' + A", "A, B = os.getenv('A', ''), os.getenv('B', '')"), "+ A", "+ B"),
        "defaults are set",
    ),
    "variable_key": (*edited(echo("Variable.get('old', 'x')")), "Variable new, and no longer old"),
    "default_of_an_entry": (*edited(echo(ENTRY)), "was 'old', is 'new'"),
    "syntax_error": (NEEDS_A_PACKAGE, NEEDS_A_PACKAGE + "def (", "it does not load afterwards: SyntaxError"),
}
UNCOMPARED = {
    "on_a_host": (*edited(ON_A_HOST), "it built no DAG"),
    "fails_in_production": (*edited(gated("os.getenv('ENV') == 'prod' and no_name")), "with ENV='prod' it loads on"),
    "loads_an_edit": (NEEDS_A_PACKAGE, NEEDS_A_PACKAGE, "it loads on neither side: ModuleNotFoundError"),
    "names_an_edited_file": (*[dag_file(top="import no_such_package\nSQL = 'sql/edited.sql'")] * 2, "neither side"),
    "mended": (NEEDS_A_PACKAGE, dag_file(), "it does not load before: ModuleNotFoundError"),
    "deleted": (NEEDS_A_PACKAGE, None, "it does not load before"),
    "unreached_edit": (*[echo("'x'", BY_HOST)] * 2, "dags/unreached.py has changed"),
}
CLOCKS = "import uuid\nSTARTED = datetime.datetime.now()\nSTAMP = str(datetime.date.today())\nRUN = str(uuid.uuid4())"
SAME = {
    "gate_kept": edited(GATES["helper"], "'old'", '"old"'),
    "only_in_production": edited(echo("{'live': 'old'}[os.getenv('ENV', 'local')]"), "'old'", '"old"'),
    "unsteady": [dag_file("Bash(task_id='t', bash_command=RUN, doc=STAMP)", CLOCKS, "description=str(STARTED)")] * 2,
    "clock_unused": [dag_file(top=CLOCKS)] * 2,
}
UNTOUCHED = {"broken_all_along": [dag_file(top="import no_such_package")] * 2}


@pytest.fixture(scope="module", params=["airflow2", "airflow3"])
def evidence(request, tmp_path_factory):
    folder, python = tmp_path_factory.mktemp("honest"), request.getfixturevalue(request.param)
    projects = []
    for side in (0, 1):
        cases = DIFFERENT | UNCOMPARED | SAME | UNTOUCHED
        texts = {f"dags/{name}_dag.py": case[side] for name, case in cases.items() if case[side]}
        texts |= {f"dags/{name}": f"A = {side}\n" for name in ("edited.py", "unreached.py", "sql/edited.sql")}
        project, airflow = project_at(write(folder / str(side), {**texts, "dags/stage.py": STAGE}), python)
        projects.append(project)
    return compare(*projects, airflow, PROVE)


def file_of(evidence, name):
    return next(file for file in evidence.files if file.path == f"dags/{name}_dag.py")


@pytest.mark.parametrize("name", DIFFERENT)
def test_an_edit_is_seen(evidence, name):
    file = file_of(evidence, name)
    assert file.proof == "different", file.unproved_because
    assert DIFFERENT[name][2] in "\n".join(map(str, file.differences))


@pytest.mark.parametrize("name", SAME)
def test_a_right_edit_is_proved(evidence, name):
    file = file_of(evidence, name)
    assert (file.proof, file.has_dags, file.differences, file.unproved_because) == ("same", True, (), "")


def test_what_has_changed_and_could_not_be_compared_is_named(evidence):
    assert {file.path for file in evidence.uncompared} == {f"dags/{name}_dag.py" for name in UNCOMPARED}
    for name, case in UNCOMPARED.items():
        assert case[2] in file_of(evidence, name).unproved_because
    assert [file_of(evidence, name).failed_side for name in ("mended", "loads_an_edit")] == ["before", "both"]


def test_a_field_that_differs_between_two_loads_comes_with_its_line(evidence):
    found = {each.field: (each.source, each.site.line) for each in file_of(evidence, "unsteady").unsteady}
    assert found == {
        "description": ("clock", FIRST_LINE + 1),
        "doc": ("clock", FIRST_LINE + 2),
        "bash_command": ("random", FIRST_LINE + 3),
    }
    assert file_of(evidence, "clock_unused").unsteady == ()


def test_a_change_is_proved_only_by_dags_and_only_if_all_that_load_it_are_the_same(airflow2, tmp_path):
    files = {
        "dags/good.py": dag_file(top="import own, shared, helper, extras\nimport wave"),
        "dags/broken.py": dag_file(top="import no_such_package\nimport shared"),
        "dags/gated.py": GATES["getenv"],
        "dags/wrong.py": GATES["variable"],
        "dags/unreachable.py": gated("os.getenv('REGION', '')[::-1] == 'ue'"),
        "dags/helper.py": "# for airflow dags\nimport wave\n",
        "dags/script.py": "# for airflow dags\nimport wave\n",
        "dags/stage.py": STAGE,
        **dict.fromkeys(("dags/own.py", "dags/shared.py", "plugins/extras.py"), "import wave\n"),
    }
    changes = Replacements(write(tmp_path, files))
    for name in ("dags/good", "dags/own", "dags/shared", "dags/helper", "dags/script", "plugins/extras"):
        changes.add(name.partition("/")[2], f"{name}.py", "import wave", "")
    for name in ("gated", "unreachable"):
        changes.add(name, f"dags/{name}.py", "import enum, ", "import ")
    changes.add("wrong", "dags/wrong.py", "'old'", "undefined")

    rewrite, evidence = prove(changes, airflow2, PROVE)

    verdicts = {verdict.finding.subject: verdict for verdict in evidence.changes}
    proved = {"good", "own", "helper", "extras", "gated"}
    assert {finding.subject for finding in rewrite.applied} == proved
    assert {name: verdict.status for name, verdict in verdicts.items()} == {
        **dict.fromkeys(proved, "proved"),
        **dict.fromkeys(("shared", "script", "unreachable"), "held_back"),
        "wrong": "rejected",
    }
    assert verdicts["helper"].files == ("dags/good.py",)
    assert str(verdicts["shared"].doubt).startswith("dags/broken.py: it loads on neither side")
    assert "REGION (--env)" in verdicts["unreachable"].doubt.cure
