import ast
import textwrap

import pytest

from cases import load, write_files
from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.python.tree import last_name


def read(root, code, **others):
    """The argument of `probe(...)` as text: `key=value|value`, `?` after a key that may be missing, `...` if open."""
    files = {f"dags/{name}.py": text for name, text in others.items()}
    project = load(write_files(root, {"dags/main.py": "from airflow import DAG\n" + textwrap.dedent(code), **files}))
    calls = (call for module in project.modules.values() for call in module.nodes(ast.Call))
    entries = project.fact(Mappings).entries(next(call for call in calls if last_name(call.func) == "probe").args[0])
    parts = [
        f"{key}{'' if key in entries.certain else '?'}={'|'.join(sorted(map(ast.unparse, values)))}"
        for key, values in sorted(entries.values.items())
    ]
    return " ".join(parts + ["..."] * bool(entries.unreadable))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("probe({'a': 1, 'a': 2})", "a=2"),
        ("probe(None)", ""),
        ("K = 'a'\nprobe({K: 1})", "a=1"),
        ("probe({key(): 1, 'b': 2})", "b=2 ..."),
        ("x = {'a': 1, 'b': 1}\nprobe({**x, 'b': 2} | dict(c=3))", "a=1 b=2 c=3"),
        ("probe({'a': 1, **load(), 'b': 2})", "a?=1 b=2 ..."),
        ("import copy\nx = {'a': 1}\nprobe(dict(copy.deepcopy(x).copy(), b=2))", "a=1 b=2"),
        ("probe({'a': 1} if fast else {'a': 2, 'b': 3})", "a=1|2 b?=3"),
        ("x = {'a': 1}\nx = {'b': 2}\nprobe(x)", "b=2"),
        ("x = {'a': 1}\nif fast:\n    x = {**x, 'b': 2}\nprobe(x)", "a=1 b?=2"),
        ("x = {}\nfor _ in y:\n    probe(x)\n    x = {**x, 'b': 2}", "b?=2"),
        ("x = {'a': 1}\nx['a'] = 2\nx.update(b=3)\nx.setdefault('b', 4)\nprobe(x)", "a=2 b=3"),
        ("x = {'a': 1, 'b': 2}\ndel x['a']\nprobe(x)", "b=2"),
        ("x = {'a': 1}\nx.pop('a')\nprobe(x)", "a?=1"),
        ("x = {'a': 1}\nx |= {'b': 2}\nprobe(x)", "a=1 b=2"),
        ("x = {'a': 1}\ny = x\ny |= {'b': 2}\nprobe(x)", "a=1 b?=2"),
        ("x = {'a': 1}\nif fast:\n    x['a'] = 2\nprobe(x)", "a=1|2"),
        ("x = {}\nprobe(x)\nx['a'] = 2", "a?=2"),
        ("x = {}\nx.update(load())\nprobe(x)", "..."),
        ("x = {}\ny = x\ny['a'] = 1\nprobe(x)", "a?=1"),
        ("x = {}\ny = x.copy()\ny['a'] = 1\nprobe(x)", ""),
        ("def tune(d):\n    d['a'] = 1\nx = {}\ntune(x)\nprobe(x)", "a?=1"),
        ("def make(n):\n    return {'a': n}\nx = make(1)\nx['b'] = 2\nprobe(x)", "a=n b?=2"),
        ("@wrapped\ndef make():\n    return {}\nprobe(make())", "..."),
        ("def f(d=None):\n    probe(d)\nf()\nf({'a': 1})", "a?=1"),
        ("def f(d):\n    probe(d)", "..."),
        ("def f(d):\n    probe(d)\nf({})\nregister(f)", "..."),
        ("def f(d=None):\n    probe(d)\nf(**load())", "..."),
        ("def f(n, **k):\n    probe(k)\nf(n=1, a=2)\nf(1, **{'a': 3, 'b': 4})", "a=2|3 b?=4"),
        ("def f(**k):\n    probe(k)\n    f(**k)\nf(a=1)", "a?=1"),
        ("c = {'x': {'a': 1}, 'y': {'b': 2}}\nc['x']['c'] = 3\nprobe(c['x'])", "a=1 c?=3"),
        ("for _, d in {'x': {'a': 1}, 'y': {'a': 2}}.items():\n    probe(d)", "a=1|2"),
        ("for d in [{'a': 1}, {}]:\n    probe(d)", "a?=1"),
        ("ds = [{'a': 1}]\nds.append(load())\nfor d in ds:\n    probe(d)", "..."),
        ("dag = DAG('d', default_args={'a': 1})\nprobe(dag.default_args)", "a=1"),
        (
            "class F:\n    def __init__(self, d):\n        self.d = d\n    def go(self):\n        probe(self.d)\n"
            "F({'a': 1}).go()",
            "a=1",
        ),
        ("@dataclass\nclass F:\n    d: dict = None\n    def go(self):\n        probe(self.d)", "..."),
    ],
)
def test_entries(tmp_path, code, expected):
    assert read(tmp_path, code) == expected


def test_a_dict_is_read_through_imports_with_what_other_files_do_to_it(tmp_path):
    others = {"shared": "ARGS = {'a': 1}", "other": "import shared\nshared.ARGS['b'] = 2"}
    assert read(tmp_path, "from shared import ARGS\nprobe(ARGS)", **others) == "a=1 b?=2"


def test_a_dict_from_a_library_cannot_be_read(tmp_path):
    assert read(tmp_path, "from company import ARGS\nprobe(ARGS)") == "..."


def test_a_chain_too_long_to_follow_cannot_be_read(tmp_path):
    chain = "".join(f"x{number + 1} = {{**x{number}}}\n" for number in range(500))
    assert read(tmp_path, f"x0 = {{}}\n{chain}probe(x500)") == "..."


def test_keywords_are_not_known_if_an_unreadable_file_may_pass_more(tmp_path):
    others = {"old": "from main import f\nprint 'x'\nf(b=2)"}
    assert read(tmp_path, "def f(**k):\n    probe(k)\nf(a=1)", **others) == "..."
