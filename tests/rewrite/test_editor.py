"""The editor, on small files. Each test picks nodes by their text."""

import ast
import subprocess
import sys
import textwrap

import pytest

from cases import load, write_files
from dagfix.analysis.python.tree import text_of
from dagfix.rewrite.edit import Editor, build
from dagfix.rewrite.engine.codemod import Blocked
from dagfix.rewrite.engine.render import Renderer, source_of


def clean(text):
    return textwrap.dedent(text).removeprefix("\n")


class File:
    def __init__(self, root, text):
        self.project = load(write_files(root, {"dags/a.py": text}))
        (self.module,) = self.project.modules.values()
        self.editor = Editor(self.project)

    def __call__(self, start, kind=ast.expr | ast.keyword | ast.alias | ast.arg):
        """The first node that is this text, or else the first that starts with it."""
        found = [node for node in ast.walk(self.module.tree) if isinstance(node, kind)]
        found = [node for node in found if text_of(node).startswith(start)]
        return min(found, key=lambda node: (text_of(node) != start, node.lineno, node.col_offset))

    def statement(self, start):
        return self(start, ast.stmt)

    @property
    def result(self):
        change = self.editor.change(self.module.tree.body[0], "subject", "title")
        return source_of(Renderer.of(self.project).render([change], self.project.modules)[self.module.path]).text


@pytest.fixture
def file(tmp_path):
    return lambda text: File(tmp_path, text)


def test_importing_the_editor_does_not_load_libcst():
    code = "import sys, dagfix.rewrite.edit, dagfix.rewrite.engine.passes; sys.exit('libcst' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("y = x", "y = a or b"),
        ("y = x.z", "y = (a or b).z"),
        ("y = 2 * x", "y = 2 * (a or b)"),
        ("y = 2 * (x)", "y = 2 * (a or b)"),
        ("f(k=x)", "f(k=a or b)"),
        ("f(x, 1)", "f(a or b, 1)"),
        ("y = not x", "y = not (a or b)"),
        ('y = f"{x}"', 'y = f"{a or b}"'),
    ],
)
def test_a_replacement_gets_the_parentheses_that_it_needs(file, before, after):
    f = file(before)
    f.editor.replace(f("x"), build.either("a", "b"))
    assert f.result == after


@pytest.mark.parametrize(
    ("kept", "after"),
    [("a + b", "(a + b).c"), ("a", "a.c"), ("1", "(1).c"), ("'a'", "'a'.c"), ("a, b", "(a, b).c")],
)
def test_kept_code_gets_the_parentheses_that_it_needs(file, kept, after):
    f = file(f"y = {kept}")
    f.editor.replace(f(kept), build.attribute(f.editor.keep(f(kept)), "c"))
    assert f.result == f"y = {after}"


def test_edits_nest_in_any_order(file):
    f = file("y = make(old=1, name='a.b')\n")
    editor, call = f.editor, f("make(")
    editor.replace(call, build.call("inner", editor.keep(call)))
    editor.replace(call, build.call("outer", editor.keep(call), build.literal("s")))
    editor.add_keyword(call, "new", build.literal(2))
    editor.remove(f("old=1"))
    editor.rename(f("name="), "label")
    editor.edit_string(f("'a.b'"), 0, 2, "")
    assert f.result == "y = outer(inner(make(label='b', new=2)), 's')\n"


def test_brackets_open_around_code_of_several_lines(file):
    f = file('''
        def f():
            y = make(
                """a
          b""",  # why
            )
    ''')
    f.editor.replace(f("make("), build.call("wrap", f.editor.keep(f("make(")), retries=build.literal(2)))
    assert f.result == clean('''
        def f():
            y = wrap(
                make(
                    """a
          b""",  # why
                ),
                retries=2,
            )
    ''')


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("f()", "f(k=1)"),
        ("f(a)", "f(a, k=1)"),
        ("f(a, **b)", "f(a, k=1, **b)"),
        ("f(a = 1)", "f(a = 1, k = 1)"),
        ("f(x for x in y)", "f((x for x in y), k=1)"),
        ("f(\n    a,  # why\n)", "f(\n    a,  # why\n    k=1,\n)"),
        ("f(\n    a,\n    b  # why\n)", "f(\n    a,\n    b,  # why\n    k=1\n)"),
        ("f(a,\n  b)", "f(a,\n  b,\n  k=1)"),
        ("f(\n    a, b\n)", "f(\n    a, b, k=1\n)"),
        ("f(\n    a,  # a\n    # b\n    **b,\n)", "f(\n    a,  # a\n    k=1,\n    # b\n    **b,\n)"),
    ],
)
def test_a_keyword_is_laid_out_like_the_others(file, before, after):
    f = file(before)
    f.editor.add_keyword(f(before), "k", build.literal(1))
    assert f.result == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("f(x)", "f()"),
        ("f(a, k=x)", "f(a)"),
        ("f(x, a)", "f(a)"),
        ("f(\n    k=x,\n)", "f()"),
        ("f(\n    a,\n    k=x,  # why\n    b=2,\n)", "f(\n    a,\n    # why\n    b=2,\n)"),
        ("f(a,\n  k=x)", "f(a)"),
        ("{'a': 1, 'k': x, **b}", "{'a': 1, **b}"),
        ("{\n    'a': 1,\n    x: (2),\n}", "{\n    'a': 1,\n}"),
        ("[ a, x ]", "[ a ]"),
        ("(a, x)", "(a,)"),
        ("y = x, a", "y = a,"),
        ("{x}", "set()"),
        ("def f(a, *, x=1):\n    pass", "def f(a):\n    pass"),
        ("def f(x: int, /, *b, **c) -> (int): pass", "def f(*b, **c) -> (int): pass"),
        ("def f(\n    a,\n    x,\n):\n    # why\n    pass", "def f(\n    a,\n):\n    # why\n    pass"),
        ("@x  # why\n@b\ndef f(): pass", "# why\n@b\ndef f(): pass"),
    ],
)
def test_remove_an_item(file, before, after):
    f = file(before)
    f.editor.remove(f("x"))
    assert f.result == after


def test_entries_parameters_and_bare_decorators(file):
    f = file("@dag\ndef f(self, *, b):\n    with b:\n        return {'a': 1}, ['x']\n")
    editor = f.editor
    editor.add_keyword(f("dag"), "catchup", build.literal(False))
    editor.add_parameter(f.statement("def f"), 1, "a", "str")
    editor.add_context(f.statement("with").items[0], "a")
    editor.add_entry(f("{", ast.Dict), "b", build.literal(2))
    editor.rename(f("'a'"), "c")
    editor.add_item(f("["), "y")
    assert f.result == (
        "@dag(catchup=False)\ndef f(self, a: str, *, b):\n    with a, b:\n        return {'c': 1, 'b': 2}, ['x', y]\n"
    )


def test_comments_of_code_that_goes_are_written_above_it(file):
    f = file("""
        f(
            a=get(
                "k",  # first
            ),
            b=[
                1,  # second
            ],
        )
        x = 1  # third
    """)
    f.editor.replace(f("get("), build.literal("v"))
    f.editor.remove(f("b="))
    f.editor.remove(f.statement("x = 1"))
    assert f.result == 'f(\n    # first\n    a="v",\n    # second\n)\n# third\n'


def test_statements_move_with_their_comments_and_edits(file):
    f = file("""
        def f():
            # why
            x = g(
                1,
            )
        if y:
            z = 2
    """)
    f.editor.add_item(f("g("), "more")
    f.editor.insert_above(f.statement("if y"), f.editor.take([f.statement("x =")]))
    f.editor.insert_below(f.statement("z ="), build.statement(build.call("done")))
    f.editor.remove(f.statement("z ="))
    assert f.result == "def f():\n    pass\n# why\nx = g(\n    1,\n    more,\n)\nif y:\n    done()\n"


def test_enclose_and_define(file):
    f = file("""
        import os
        # why
        with open(p) as text:
            X = text.read()
        a = 1

        b = 2
    """)
    editor = f.editor
    editor.enclose(
        [f.statement("with")], build.function("get_x", decorators=[editor.need(f("p"), "functools", "cache")])
    )
    editor.replace(f.statement("X ="), build.returns(editor.keep(f("text.read()"))))
    editor.enclose([f.statement("a ="), f.statement("b =")], build.with_block(["dag"], as_name="d"))
    assert f.result == clean("""
        import os
        from functools import cache


        # why
        @cache
        def get_x():
            with open(p) as text:
                return text.read()


        with dag as d:
            a = 1

            b = 2
    """)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (r"'\tone old'", r"'\tone {it\'s}'"),
        ('("one o"  # why\n "ld")', '("one {it\'s}"  # why\n "")'),
        ('f"{{{a}}} old"', 'f"{{{a}}} {{it\'s}}"'),
        ('"""\\\nold\n"""', '"""\\\n{it\'s}\n"""'),
        (r'r"\d old"', 'r"\\d {it\'s}"'),
        (r'"\N{DASH}é\x41 old"'.replace("DASH", "EN DASH"), '"\\N{EN DASH}é\\x41 {it\'s}"'),
    ],
)
def test_edit_inside_a_string(file, before, after):
    f = file(before)
    (node,) = [node for node in f.module.nodes(ast.Constant) if "old" in node.value]
    f.editor.edit_string(node, node.value.index("old"), node.value.index("old") + 3, "{it's}")
    assert f.result == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('f"a {x} {{b}}"', '"a {{ v }} {b}"'),
        ('f"{x} {y}"', 'f"{{{{ v }}}} {y}"'),
        ('f"{x!r}"', "f\"{'{{ v }}'!r}\""),
    ],
)
def test_a_string_joins_the_f_string_around_it(file, before, after):
    f = file(before)
    f.editor.replace(f("x", ast.Name), build.literal("{{ v }}"))
    assert f.result == after


def test_an_f_string_takes_the_quotes_that_its_fields_leave(file):
    f = file('y = x["k"]')
    f.editor.replace(f('x["k"]'), build.f_string(f.editor.keep(f('x["k"]')), ".{a}"))
    assert f.result == "y = f'{x[\"k\"]}.{{a}}'"


def test_what_cannot_be_written_is_blocked(file):
    f = file("r'old'")
    f.editor.edit_string(f("r'old'"), 0, 3, "it's")
    with pytest.raises(Blocked, match="cannot be written"):
        f.result  # noqa: B018


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("y = x", "from datetime import timedelta\n\ny = timedelta"),
        ("import datetime as dt\ny = x", "import datetime as dt\ny = dt.timedelta"),
        ("from datetime import timedelta as td\ny = x", "from datetime import timedelta as td\ny = td"),
        ("from datetime import datetime\ny = x", "from datetime import datetime, timedelta\ny = timedelta"),
        ("timedelta = x", "import datetime\n\ntimedelta = datetime.timedelta"),
        (
            "timedelta = datetime = x",
            "from datetime import timedelta as datetime_timedelta\n\ntimedelta = datetime = datetime_timedelta",
        ),
    ],
)
def test_need_a_name(file, before, after):
    f = file(before)
    f.editor.replace(f("x"), f.editor.need(f("x"), "datetime", "timedelta"))
    assert f.result == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("from m import A, B\nA(B)", "from m import B\nf(B)"),
        ("from m import A\nA(A)", "from m import A\nf(A)"),
        ("def g():\n    from m import A\n\n    A()", "def g():\n    f()"),
        ("try:\n    from m import A\nexcept ImportError:\n    from n import A\nA()", "f()"),
        (
            "try:\n    from m import A\nexcept ImportError:\n    ok = 0\nA()",
            "try:\n    from m import A\nexcept ImportError:\n    ok = 0\nf()",
        ),
    ],
)
def test_an_import_goes_with_its_last_use(file, before, after):
    f = file(before)
    f.editor.replace(f("A", ast.Name), "f")
    assert f.result == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("from b import A\nfrom c import C\nfrom z import Z", "from c import C\nfrom new import N\nfrom z import Z"),
        ("from z import Z\nfrom b import A\nfrom c import C", "from z import Z\nfrom new import N\nfrom c import C"),
        ("from b import A, B\nfrom new import O", "from b import B\nfrom new import N, O"),
        ("from b import A\nfrom new import N", "from new import N"),
        ("# why\nx = 1\n# this\nfrom b import A  # noqa", "# why\nx = 1\n# this\nfrom new import N  # noqa"),
        ("from b import (\n    A,  # why\n    B,\n)", "from b import (\n    B,\n)\nfrom new import N  # why"),
        ("try:\n    from b import A\nexcept E:\n    pass", "try:\n    from new import N\nexcept E:\n    pass"),
        ("try: from b import A\nexcept E: pass", "try: from new import N\nexcept E: pass"),
        ("def f():\n    x = 1\n    from b import A\n    y", "def f():\n    x = 1\n    from new import N\n    y"),
        ("def f():\n    from b import A\n\n    y", "def f():\n    from new import N\n\n    y"),
    ],
)
def test_repoint_an_import_anywhere(file, before, after):
    f = file(before)
    f.editor.repoint_import(f("A"), "new", "N")
    assert f.result == after
