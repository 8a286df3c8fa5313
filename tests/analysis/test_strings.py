"""The string model, and the Jinja model that stands on it."""

import ast

import pytest

from cases import load, write_files
from dagfix.analysis.airflow.jinja import can_open_tag_after, files_named, templates_in
from dagfix.analysis.flow.strings import HOLE, format_fields, known_text, may_equal, pieces


def project_with(tmp_path, code, **files):
    project = load(write_files(tmp_path, {"dags/d.py": code, **{f"dags/{k}": v for k, v in files.items()}}))
    return project, project.modules[tmp_path / "dags/d.py"]


def template(tmp_path, expression):
    [found] = templates_in(project_with(tmp_path, f"x = {expression}\n")[1])
    return found


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ('f"{A}/{b}/{A:>9}"', "a/?/?"),
        ('"%s-%05d-%%-%s" % (A, A, b)', "a-?-%-?"),
        ('"%(x)s %(y)s" % {"x": A, **b}', "? ?"),
        ('"%s %s" % b', "? ?"),
        ('"{}{{}}{x}{y}".format(A, x=1, **b)', "a{}1?"),
        ('PATTERN.format("z")', "<z>"),
        ('"/".join([A, b, "c"]) + "!"', "a/?/c!"),
        ('"/".join([A, *b])', "?"),
        ("b % 2", "?"),
    ],
)
def test_text_is_known_through_constants(tmp_path, expression, text):
    project, module = project_with(tmp_path, f'A = "a"\nPATTERN = "<{{}}>"\nx = {expression}\n')
    assert known_text(project.names, module.tree.body[-1].value).replace(HOLE, "?") == text


def test_a_string_that_doubles_or_is_very_long_is_read(tmp_path):
    doubling = "".join(f"c{n + 1} = c{n} + c{n}\n" for n in range(60))
    project, module = project_with(tmp_path, f"c0 = 'a'\n{doubling}x = {' + '.join(['c60', *[repr('b')] * 500])}\n")
    assert known_text(project.names, module.tree.body[-1].value).endswith(HOLE + "b" * 500)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ('"a" + b + f"c{d}" + "%s.%d" % (e, f)', ["a", "b", "c", "d", "e", ".", "f"]),
        ('"{:>4}".format(b)', None),
        ("[a] + b", None),
    ],
)
def test_pieces(tmp_path, expression, expected):
    found = pieces(project_with(tmp_path, f"x = {expression}\n")[1].tree.body[0].value)
    assert (found and [part if isinstance(part, str) else ast.unparse(part) for part in found]) == expected


def test_texts_with_holes_are_compared():
    assert [may_equal("a*b*a", other, "*") for other in ("aba", "ab", "a*", "b*", "axbxa")] == [1, 0, 1, 0, 1]
    assert format_fields("{{x}} {ds:>4} {ti.task_id!r} {params[a]}") == ["ds", "ti.task_id", "params[a]"]


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("{{ dag_run.conf['a'].b | default(ds) }}", ["dag_run.conf.a.b", "ds"]),
        ("{% raw %}{{ ds }}{% endraw %}{# {{ ds }} #}{{ 'ds' }}", []),
        (
            "{% for ds in days if ds %}{{ ds }}{{ loop.index }}{% else %}{{ ds }}{% endfor %}{{ ds }}",
            ["days", "ds", "ds"],
        ),
        ("{% set ds = ds | upper %}{{ ds }}", ["ds"]),
        ("{% if a %}{% set ds = 1 %}{% endif %}{{ ds }}", ["a", "ds"]),
        ("{% macro m(ds, b=ts) %}{{ ds }}{{ b }}{% endmacro %}{{ m(1) }}", ["ts"]),
        ("{% set pull = ti.xcom_pull %}{{ pull('a') }}", ["ti.xcom_pull.()"]),
    ],
)
def test_what_is_taken_from_the_context(tmp_path, text, paths):
    assert [".".join(node.path) for node in template(tmp_path, repr(text)).accesses] == paths


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("""'é\\n {{- ti.xcom_pull("a") }}'""", """'é\\n {{- ti.xcom_pull(\\'g.{a}\\') }}'"""),
        ('''f"{x!r:>{y}} {{{{ ti.xcom_pull('{z}') }}}}"''', '''f"{x!r:>{y}} {{{{ ti.xcom_pull('g.{{a}}') }}}}"'''),
        (""""{{{{ ti.xcom_pull('{}') }}}}".format(z)""", """"{{{{ ti.xcom_pull('g.{{a}}') }}}}".format(z)"""),
        (
            """("%s {{ "  # 'c'\n r"ti.xcom_pull(task_ids='\\d' ~ ds) }}" % z)""",
            """("%s {{ "  # 'c'\n r"ti.xcom_pull(task_ids='g.{a}') }}" % z)""",
        ),
    ],
)
def test_an_argument_is_replaced_where_it_is_written(tmp_path, before, after):
    found = template(tmp_path, before.replace(" ~ ds", " ~ 'b'"))
    given = found.calls("xcom_pull")[0].argument(0, "task_ids")
    (path, start, end), new = found.edit(given.start, given.end, "'g.{a}'")
    text = path.read_text()
    assert text[:start] + new + text[end:] == f"x = {after}\n"


def test_holes(tmp_path):
    found = template(tmp_path, """"{{ ti.xcom_pull(['a_" + n + "', 'b' ~ 'c']).%s }}" % key""")
    [call] = found.calls("xcom_pull")
    assert [item.text for item in call.argument(0).items] == [f"a_{HOLE}", "bc"]
    assert found.accesses[0].path == ("ti", "xcom_pull", "()", HOLE)
    assert found.code(call) == f"ti.xcom_pull(['a_{HOLE}', 'b' ~ 'c'])"
    assert found.place(call.start, call.end) is None


def test_a_node_spans_the_parentheses_of_its_operand(tmp_path):
    found = template(tmp_path, "'{{ (a - b).days | int + c(d=1)[0] }}'")
    expected = {"a - b", "(a - b).days", "(a - b).days | int", "c(d=1)", "c(d=1)[0]", "(a - b).days | int + c(d=1)[0]"}
    assert expected <= set(map(found.code, found.nodes))


def test_a_template_that_does_not_parse_still_has_words(tmp_path):
    found = template(tmp_path, "'{{ ds | }} {% unknown task %}'")
    assert (found.is_readable, found.uses, found.words) == (False, [], {"ds", "unknown", "task"})


def test_files_are_found_with_what_they_include(tmp_path):
    files = {"sql/a_1.sql": "{% include 'b.j2' %}", "b.j2": "{{ ds }}", "c.sql": "{{ ts }}"}
    project, _ = project_with(tmp_path, "", **files)
    assert [found.home.name for found in files_named(project, f"sql/a_{HOLE}.sql")] == ["a_1.sql", "b.j2"]


def test_where_a_tag_can_open():
    assert all(map(can_open_tag_after, ["", "a {b} ", "{{ a }}", "{% raw %}{{{% endraw %}", "{{ '}}' }} "]))
    assert not any(map(can_open_tag_after, ["{", "{{ a ", "{% raw %} ", "{# a", "{{ '}} ", "{% if '"]))


def test_a_conversion_stays_with_its_piece(tmp_path):
    [piece] = pieces(project_with(tmp_path, "x = f'{d!r}'\n")[1].tree.body[0].value)
    assert (piece.value.id, chr(piece.conversion)) == ("d", "r")
