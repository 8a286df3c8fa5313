"""Where the value of `SOURCE()` ends up. In each program, `sink(...)` gets it and `other(...)` does not."""

import ast

import pytest

from cases import load, write_files
from dagfix.analysis.flow.graph import FlowGraph, derived
from dagfix.analysis.flow.holders import Use

FOLLOWED = {
    "names": "a = b = SOURCE()\nsink(a)\na = 1\nother(a)\nsink(b if x else None)",
    "loop": "a = 1\nwhile sink(a):\n    a = SOURCE()",
    "dict": "d = {'a': SOURCE(), 'b': 1}\nsink({**d}['a'])\nother(d['b'], len(d), *d)\nsink(dict(d).get(key))",
    "items": "for k, v in {'a': SOURCE()}.items():\n    other(k)\n    sink(v)",
    "tuple": "def f():\n    return 1, SOURCE()\na, b = f()\nother(a, f()[0])\nsink(b)",
    "rows": "for n, (a, b) in enumerate([(SOURCE(), 1)]):\n    sink(a)\n    other(n, b)",
    "append": "def add(to):\n    to.append(SOURCE())\nwords = []\nsame = words\nadd(words)\nsink(same[0])",
    "grow": "a = []\nb = a\nb += [SOURCE()]\nsink(a[0])\nsink(b[0])",
    "callers": "def f(x):\n    return x\nsink(f(SOURCE()))\nother(f(1))",
    "stars": "def f(a, *b, c=1, **d):\n    other(a, c)\n    sink(b[0])\n    sink(**d)\nf(1, SOURCE(), e=SOURCE())",
    "default": "def f(a=SOURCE()):\n    yield a\nfor b in f():\n    sink(b)",
    "file": "import d2\nfrom d2 import give\nX = SOURCE()\nsink(give(X))\nsink(d2.give(x=X))",
    "instances": """
        class A:
            def __init__(self, x, y):
                self.x, self.y = x, y
            @property
            def p(self):
                return self.get()
            def get(self):
                return self.x
        class B(A):
            def __init__(self, x):
                super().__init__(x, 1)
        def use(b):
            sink(b.p)
            other(b.y)
        use(B(SOURCE()))
        other(B(1).x, B(1).get())
    """,
    "setter": "class A:\n    def put(self, x):\n        self.x = x\na = A()\na.put(SOURCE())\nsink(a.x)\nother(z.x)",
    "class": "class A:\n    X = SOURCE()\n    @classmethod\n    def m(cls):\n        sink(cls.X)\n"
    "class B(A): ...\nB.m()\nsink(B().X)",
    "record": "from dataclasses import dataclass\n@dataclass\nclass C:\n    a: str\n    b: str\n"
    "c = C(1, SOURCE())\nsink(c.b)\nother(c.a)",
    "method of an argument": "class A:\n    def m(self, x):\n        sink(x)\ndef f(a):\n    a.m(SOURCE())\nf(A())",
}
ESCAPES = {
    "lib.setting = SOURCE()": Use.STORED,
    "def f(d):\n    d['a'] = SOURCE()": Use.STORED,
    "class A(lib.Base):\n    X = SOURCE()": Use.STORED,
    "class A:\n    def __init__(self):\n        self.x = SOURCE()\nlib.dump(A())": Use.ARGUMENT,
    "@lib.wrap\ndef f(x): ...\nf(SOURCE())": Use.ARGUMENT,
    "def f():\n    return SOURCE()\nlib.run(f)": Use.RETURNED,
    "X = SOURCE()\nprint(globals())": Use.ESCAPED,
    "a = SOURCE()\nwhile x:\n    a = [a]": Use.ESCAPED,
}


def graph_of(tmp_path, code):
    project = load(write_files(tmp_path, {"dags/d.py": code, "dags/d2.py": "def give(x):\n    return x\n"}))
    module = project.modules[tmp_path / "dags/d.py"]

    def calls(name):
        return [call for call in module.nodes(ast.Call) if ast.unparse(call.func) == name]

    return project.fact(FlowGraph), module, calls


@pytest.mark.parametrize("code", FOLLOWED.values(), ids=FOLLOWED)
def test_a_value_is_followed(tmp_path, code):
    graph, _, calls = graph_of(tmp_path, code)
    ends = graph.trail(*calls("SOURCE")).ends
    assert {(end.use, end.call, end.path) for end in ends} == {(Use.ARGUMENT, call, ()) for call in calls("sink")}


@pytest.mark.parametrize(("code", "use"), ESCAPES.items())
def test_it_escapes(tmp_path, code, use):
    graph, _, calls = graph_of(tmp_path, code)
    assert {end.use for end in graph.trail(*calls("SOURCE")).ends if end.escapes} == {use}


def test_what_is_computed_from_it_can_be_followed(tmp_path):
    graph, _, calls = graph_of(tmp_path, "a = 'x'\na += f'{SOURCE().strip()}'\nfor b in a.split():\n    sink([b])")
    assert [end.call for end in graph.trail(*calls("SOURCE"), onward=derived).ends if end.escapes] == calls("sink")


@pytest.mark.parametrize(
    ("code", "lines"),
    [
        ("X['a']['b'] = 1\nX.c.append(1)\nprint(X['a'], X.get('b'))", [2, 3]),
        ("def f(d):\n    d.get('a').pop()\nf(X)\nf({})", [4]),
        ("for row in X.values():\n    del row['a']", [3]),
        ("import copy\ncopy.deepcopy(X)['a']['b'] = 1\ndict(X)['a'] = 1\n{**X}['a']['b'] = 1", [5]),
    ],
)
def test_changes_in_place(tmp_path, code, lines):
    graph, module, _ = graph_of(tmp_path, f"X = SOURCE()\n{code}")
    assert sorted(node.lineno for node in graph.changes(module.scope.symbols["X"])) == lines


def test_an_object_is_traced_back_through_parameters_and_attributes(tmp_path):
    code = (
        "class A:\n    def __init__(self, x):\n        self.x = x\n    def m(self):\n        sink(self.x)\nA(SOURCE())"
    )
    graph, _, calls = graph_of(tmp_path, code)
    assert [origin for origin, _ in graph.origins(calls("sink")[0].args[0])] == calls("SOURCE")
