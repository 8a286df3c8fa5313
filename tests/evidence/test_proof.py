"""Right rewrites pass and wrong ones do not. All pairs are compared in one run for each Airflow."""

import pytest

from dagfix.evidence.options import EvidenceOptions
from dagfix.workflows.compare import compare
from evidence.projects import dag_file, project_at, write

pytestmark = pytest.mark.airflow


def echo(command, top="", **options):
    return dag_file(f"Bash(task_id='t', bash_command={command})", top, **options)


def calls(top):
    return dag_file("Python(task_id='t', python_callable=work)", top)


READS_K = echo("f'echo {K}'", "K = Variable.get('k')")
READS_JSON = echo("f\"echo {K['a']['b']}\"", "K = Variable.get('k', deserialize_json=True)")
READS_WITH_DEFAULT = echo("f'echo {K}'", "K = Variable.get('k', 'd')")
USES_CSV = calls("import csv\ndef work():\n    return csv.reader([])")
USES_K = calls("K = Variable.get('k')\ndef work():\n    return K")
TWO_TASKS = "a, b = Empty(task_id='a'), Empty(task_id='b')\n"
ANNOTATED = "from typing import Dict\n@task\ndef work() -> Dict[str, int]:\n    return {}"
MAPPED = "Bash.partial(task_id='t', env={{'A': {0}}}).expand(bash_command=['a', {1}])"
CHAINED = "@task\ndef work(x=None):\n    pass"
CLOCK = "import time, pendulum\nNOW = f'{datetime.datetime.now()} {time.time()} {pendulum.now()}'"
PICKLES = "@task.external_python(python='python')\ndef work():\n    pass"
OPERATOR = "class Own(Empty):\n    def __init__(self, v, **kw):\n        super().__init__(**kw)\n        self._v = v"


def edited(text, old, new, expected):
    assert old in text
    return text, text.replace(old, new), expected


def template(text, old, new, expected="bash_command"):
    return edited(echo(repr(text)), old, new, expected)


IF_FULL = "{% if dag_run.conf.mode == 'full' %}"
SETTINGS = """import dataclasses
@dataclasses.dataclass
class Settings:
    table: str
    unused: str
    LIMIT = 10
S = Settings('orders', 'spare')
STEPS = {'first': (print, 'verbose')}
def work():
    return S.table, S.LIMIT, STEPS"""
GROUPS = """try:
    from airflow.sdk import task_group
except ImportError:
    from airflow.decorators import task_group
@task_group
def group(x):
    Empty(task_id='e')"""

SAME = {
    "look_up_in_an_untaken_branch": (
        echo(f"{IF_FULL!r} + Variable.get('k') + '{{% endif %}}'"),
        echo(repr(IF_FULL + "{{ var.value.k }}{% endif %}")),
    ),
    "choice_moved_into_the_template": (
        echo("'a' if Variable.get('k') == 'x' else 'b'"),
        echo(repr("{{ 'a' if var.value.k == 'x' else 'b' }}")),
    ),
    "template_respelt": (
        echo(repr(IF_FULL + "{{ds}}{% endif %}{{ dag_run.conf['a'] }}")),
        echo(repr('{% if dag_run.conf["mode"]=="full" %}{{ logical_date | ds }}{% endif %}{{ dag_run.conf.a }}')),
    ),
    "function_moved": (calls("def work():\n    return 1"), calls("from one import work")),
    "attribute_that_no_task_reads": (calls(SETTINGS), calls(SETTINGS.replace("spare", "other"))),
    "template": (READS_K, echo("'echo {{ var.value.k }}'")),
    "json": (READS_JSON, echo("\"echo {{ var.json.k['a']['b'] }}\"")),
    "json_loads": (
        echo("'echo ' + K['a']", "import json\nK = json.loads(Variable.get('k'))"),
        echo("\"echo {{ var.json.k['a'] }}\""),
    ),
    "default": (READS_WITH_DEFAULT, echo("\"echo {{ var.value.get('k', 'd') }}\"")),
    "default_gained": (READS_K, echo("\"echo {{ var.value.get('k', 'd') }}\"")),
    "whole_field": (
        echo("Variable.get('k')"),
        echo("'{{ task.render_template(var.value.k, ti.get_template_context()) }}'"),
    ),
    "connection": (
        echo("f\"{C.host}:{C.port} {C.extra_dejson['x']}\"", "C = BaseHook.get_connection('db')"),
        echo("\"{{ conn.db.host }}:{{ conn.db.port }} {{ conn.db.extra_dejson['x'] }}\""),
    ),
    "needs_a_real_run": (
        echo("'{{ no_such_macro() }} ' + Variable.get('k')"),
        echo("'{{ no_such_macro() }} {{ var.value.k }}'"),
    ),
    "default_args": (
        echo("'x'", arguments="default_args={'env': {'A': Variable.get('k')}}"),
        echo("'x'", arguments="default_args={'env': {'A': '{{ var.value.k }}'}}"),
    ),
    "mapped": (
        dag_file(MAPPED.format("Variable.get('k')", "Variable.get('j')")),
        dag_file(MAPPED.format("'{{ var.value.k }}'", "'{{ var.value.j }}'")),
    ),
    "taskflow": (
        dag_file("work([work(), Variable.get('k')])", CHAINED),
        dag_file("work([work(), '{{ var.value.k }}'])", CHAINED),
    ),
    # Importing numpy or bs4 registers a pickler, as here, and the operator holds the pickle module.
    "pickler_registered_later": (
        dag_file("work()", f"import copyreg\ncopyreg.pickle(range, repr)\n{PICKLES}"),
        dag_file("work()", PICKLES),
    ),
    "jsonschema_is_loaded_as_in_the_scheduler": (
        echo("'True'"),
        echo("str('jsonschema' in sys.modules)", "import sys"),
    ),
    "getter": (
        USES_K,
        calls(
            "import functools\n@functools.cache\ndef k():\n    return Variable.get('k')\ndef work():\n    return k()"
        ),
    ),
    "import_moved": (USES_CSV, calls("def work():\n    import csv\n    return csv.reader([])")),
    "outputs_spelled_out": (
        dag_file("work()", ANNOTATED),
        dag_file("work()", "@task(multiple_outputs=True)\ndef work() -> 'Dict[str, int]':\n    return {}"),
    ),
    "clock": (echo("NOW", CLOCK), echo("NOW", CLOCK + "  # edited")),
    "own_path": (echo("__file__"), echo("str(__file__)")),
    "random": (echo("str(uuid.uuid4())", "import uuid"), echo("str(uuid.uuid4())", "import uuid  # edited")),
}

DIFFERENT = {
    "end_of_a_long_object": edited(
        dag_file(
            "Python(task_id='t', python_callable=print, op_args=[BIG])",
            "import types\nBIG = types.SimpleNamespace(rows=['x' * 20_000, 'last'])",
        ),
        "'last'",
        "'other'",
        "op_args",
    ),
    "conf_get": template("{{ dag_run.conf.get('table') }}", "table", "tabel", "<conf tabel>"),
    "conf_default": template("{{ dag_run.conf.get('table', 'orders') }}", "orders", "users", "users"),
    "conf_sliced": template("{{ dag_run.conf['table'][:3] }}", "table", "tabel", "<conf tabel>"),
    "conf_tested": template("{{ 'table' in dag_run.conf }}", "table", "tabel", "tabel"),
    "params_get": template("{{ params.get('table') }}", "table", "tabel"),
    "default_filter": template("{{ dag_run.conf.a | default('orders') }}", "orders", "users", "users"),
    "untaken_branch": template(IF_FULL + "truncate{% endif %}", "truncate", "drop", "drop"),
    "untaken_else": template("{% if ds %}a{% elif ts %}b{% else %}truncate{% endif %}", "truncate", "drop", "drop"),
    "untaken_expression": template("{{ ds if ds else 'truncate' }}", "truncate", "drop", "drop"),
    "untaken_operand": template("{{ ds or 'truncate' }}", "truncate", "drop", "drop"),
    "untaken_and_unrenderable": template(IF_FULL + "{{ nothing('truncate') }}{% endif %}", "truncate", "drop", "drop"),
    "untaken_through_set": template("{% set v = 'truncate' %}" + IF_FULL + "{{ v }}{% endif %}", "truncate", "drop"),
    "untaken_in_an_included_file": template("{% include 'parts/truncate.sh' %} ", "truncate", "drop", "drop"),
    "untaken_in_a_file": template("parts/truncate.sh", "truncate", "drop", "drop"),
    "condition": template(IF_FULL + "a{% endif %}", "full", "fast", "fast"),
    "condition_on_a_variable": template("{% if var.value.k == 'prod' %}truncate{% endif %}", "truncate", "drop"),
    "branch_added": template("run ", "run ", 'run {% if var.value.k == "prod" %}drop{% endif %}'),
    "empty_loop": template("{% for key in dag_run.conf %}truncate{% endfor %}", "truncate", "drop", "drop"),
    "xcom_map_index": template("{{ ti.xcom_pull('a', map_indexes=0) }}", "indexes=0", "indexes=1", "map_indexes"),
    "xcom_prior_dates": template("{{ ti.xcom_pull('a') }}", "pull('a'", "pull('a', include_prior_dates=True"),
    "xcom_default": template("{{ ti.xcom_pull('a', default='orders') }}", "orders", "users"),
    "xcom_dag": template("{{ ti.xcom_pull(dag_id='orders') }}", "orders", "users"),
    "other_date": edited(echo("'{{ prev_ds }}'", arguments="schedule='@weekly'"), "prev_ds", "yesterday_ds", "bash"),
    "library_callable": edited(calls("from shutil import copy as work"), "shutil", "copy", "<shutil.copy>"),
    "library_function_in_a_task": edited(
        calls("from shutil import copy\ndef work():\n    copy()"), "shutil", "copy", "copy in work()"
    ),
    "own_callable": edited(calls("from one import work"), "from one", "from two", "another, of dags/two.py"),
    "own_class_of_the_same_name": edited(
        echo("'x'", "pass"), "pass", "class BashOperator(Bash): ...\nBash = BashOperator", "class"
    ),
    "attribute_of_an_object": edited(calls(SETTINGS), "orders", "users", "S.table in work()"),
    "attribute_of_a_class": edited(calls(SETTINGS), "LIMIT = 10", "LIMIT = 20", "Settings.LIMIT"),
    "value_beside_a_function": edited(calls(SETTINGS), "verbose", "quiet", "quiet"),
    "mapped_group": edited(dag_file("group.expand(x=[1, 2])", GROUPS), "[1, 2]", "[1, 3]", "expand(group 1)"),
    "wrong_key": (READS_K, echo("'echo {{ var.value.other }}'"), "bash_command was 'echo placeholder_k', is"),
    "wrong_json_key": (READS_JSON, echo("\"echo {{ var.json.k['a']['c'] }}\""), "bash_command"),
    "wrong_key_behind_default": (READS_WITH_DEFAULT, echo("\"echo {{ var.value.get('j', 'd') }}\""), "is d j d"),
    "default_inlined": (READS_WITH_DEFAULT, echo("'echo d'"), "defaults are set"),
    "default_lost": (READS_WITH_DEFAULT, echo("'echo {{ var.value.k }}'"), "bash_command"),
    "wrong_key_unrendered": (SAME["needs_a_real_run"][0], echo("'{{ no_such_macro() }} {{ var.value.j }}'"), "bash"),
    "not_a_templated_field": (
        dag_file("Empty(task_id='t', pool=Variable.get('k'))"),
        dag_file("Empty(task_id='t', queue='{{ var.value.k }}')"),
        "queue",
    ),
    "own_operator": (
        dag_file("Own(task_id='t', v=Variable.get('k'))", OPERATOR),
        dag_file("Own(task_id='t', v='{{ var.value.k }}')", OPERATOR),
        "v was 'placeholder_k'",
    ),
    "type": (dag_file("work(3)", CHAINED), dag_file("work('{{ 3 }}')", CHAINED), "op_args"),
    "template_in_a_function": (USES_K, calls("K = '{{ var.value.k }}'\ndef work():\n    return K"), "K in work()"),
    "import_lost": (USES_CSV, calls("def work():\n    return csv.reader([])"), "`csv` is not defined at dags/"),
    "import_misspelt": (USES_CSV, calls("def work():\n    import cvs as csv\n    return csv"), "`import cvs` fails"),
    "import_too_late": (USES_CSV, calls("def work():\n    csv.reader([])\n    import csv"), "`csv` is not defined"),
    "submodule_lost": (
        calls("import wsgiref.util\ndef work():\n    return wsgiref.util.guess_scheme({})"),
        calls("def work():\n    import wsgiref\n    return wsgiref.util.guess_scheme({})"),
        "wsgiref.util",
    ),
    "local_name_lost": (USES_K, calls("def work():\n    from helper import K\n    return K"), "from helper import K"),
    "outputs_lost": (
        dag_file("work()", ANNOTATED),
        dag_file("work()", "@task\ndef work() -> 'Dict[str, int]':\n    return {}"),
        "multiple_outputs was True, is False",
    ),
    "edge": (dag_file(TWO_TASKS + "a >> b"), dag_file(TWO_TASKS), "d.b: no longer waits for a"),
    "task": (dag_file(TWO_TASKS), dag_file("Empty(task_id='a')"), "d.b: the task is gone"),
    "group": (
        dag_file("Empty(task_id='a')"),
        dag_file("with TaskGroup('g', prefix_group_id=False):\n    Empty(task_id='a')"),
        "d.a: task_group was None, is g",
    ),
    "operator": (echo("'x'"), dag_file("Empty(task_id='t')"), "was a BashOperator, is a EmptyOperator"),
    "schedule": (dag_file(arguments="schedule='@daily'"), dag_file(arguments="schedule='@hourly'"), "timetable"),
    "undeclared_mode": (
        dag_file("BashSensor(task_id='t', bash_command='x')"),
        dag_file("BashSensor(task_id='t', bash_command='x', mode='reschedule')"),
        "mode was 'poke', is 'reschedule'",
    ),
    "mapped_item": (SAME["mapped"][0], dag_file(MAPPED.format("'{{ var.value.k }}'", "'b'")), "expand(bash_command)"),
    "load": (READS_K, echo("f'echo {K}'"), "it does not load afterwards: NameError"),
    "safe_mode": (READS_K, "import helper\n", "the DAG is gone"),
}


SHARED = {
    "dags/helper.py": "",
    "dags/one.py": "def work():\n    return 1\n",
    "dags/two.py": "def work():\n    return 2\n",
    **{f"dags/parts/{verb}.sh": IF_FULL + verb + "{% endif %}" for verb in ("truncate", "drop")},
}


@pytest.fixture(scope="module", params=["airflow2", "airflow3"])
def files(request, tmp_path_factory):
    folder, python = tmp_path_factory.mktemp("proof"), request.getfixturevalue(request.param)
    projects = []
    for side in (0, 1):
        texts = {f"dags/{name}_dag.py": case[side] for name, case in (SAME | DIFFERENT).items()}
        project, airflow = project_at(write(folder / str(side), texts | SHARED), python)
        projects.append(project)
    evidence = compare(*projects, airflow, EvidenceOptions(measure=False))
    return {file.path.removeprefix("dags/").removesuffix("_dag.py"): file for file in evidence.files}


@pytest.mark.parametrize("name", SAME)
def test_a_right_rewrite_is_proved(files, name):
    assert (files[name].proof, files[name].differences, files[name].unproved_because) == ("same", (), "")


@pytest.mark.parametrize("name", DIFFERENT)
def test_a_wrong_rewrite_is_caught(files, name):
    assert files[name].proof == "different"
    assert DIFFERENT[name][2] in "\n".join(map(str, files[name].differences))


def test_says_what_it_could_not_compare(files):
    assert files["clock"].unchecked == files["template"].unchecked == files["whole_field"].unchecked == ()
    assert "differs on each load" in files["random"].unchecked[0]
    assert "needs a real run" in files["needs_a_real_run"].unchecked[0]
    assert (files["import_moved"].edited_functions, files["import_moved"].unchecked) == (("work",), ())
    assert files["clock"].edited_functions == ()


def test_counts_look_ups(files):
    assert (files["template"].before.variable_lookups, files["template"].after.variable_lookups) == (1, 0)
    assert (files["connection"].before.connection_lookups, files["connection"].after.connection_lookups) == (1, 0)
