import textwrap

import pytest


def operator(body, signature="a=None, **kwargs", more=""):
    init = textwrap.indent(f"super().__init__(**kwargs)\n{body}", " " * 8)
    header = "class Op(BaseOperator):\n    template_fields = ('a', 'b')\n"
    return f"{header}    def __init__(self, {signature}):\n{init}\n{textwrap.indent(more, ' ' * 4)}"


@pytest.mark.parametrize(
    "body",
    [
        "self.a = a",
        "self.b: str = a",
        "self.a = self.b = a",
        "self.a, self.other = a, 1",
        "self.a = a or {}",
        "self.a = a if a is not None else []",
        "self.a = [a] if isinstance(a, str) else a",
        "value = a or ''\nself.a = value",
        "if not a:\n    raise ValueError(f'bad {a}')\nself.a = a",
        "self.a = a\nself.log.info('got %s', a)",
        "self.a = a\nself.has_a = self.a is not None",
        "if isinstance(a, datetime):\n    self.a = a.isoformat()\nelse:\n    self.a = a",
    ],
)
def test_an_argument_stored_unchanged_is_rendered(profile, body):
    assert profile(operator(body)).rendered_arguments == {"a"}


@pytest.mark.parametrize(
    "body",
    [
        "pass",
        "self.other = a",
        "self.a = a.strip()",
        "self.a = f'{a}/x'",
        "self.a = [*a]",
        "self.a = {a: 1}",
        "a = a.lower()\nself.a = a",
        "self.a = a\nself.a += '/'",
        "self.a = a\nself.other = a",
        "self.a = a\nself.other = self.a",
        "self.a = a\nself.other = {'k': a}",
        "self.a = a\nself.other = getattr(self, 'a')",
        "self.a = a\nself.other = lambda: a",
        "self.a = a\ncopy = a\nself.other = len(copy)",
        "self.a = a\nif a == 'prod':\n    self.retries = 3",
        "self.a = a\nif a not in ('x', 'y'):\n    raise ValueError",
        "self.a = a\nassert a.startswith('s3')",
        "self.a = a\nfor part in a:\n    pass",
        "self.a = a\nself.hook = Hook(a)",
        "self.a = a\nvalidate(self)",
        "self.a = a\nme = self\nself.other = me.a",
        "self.a = a\nself.unknown_method()",
        "self.a = a\nself.other = dict(locals())",
        "self.a = a\nself.other = dict(self.__dict__)",
        "self.a = a\nself.template_fields = ()",
        "self.a = a\nglobal LAST\nLAST = a",
        "self.a = a\nif isinstance(a, str):\n    self.other = a.split()",
    ],
)
def test_an_argument_that_the_constructor_looks_at_or_copies_is_not(profile, body):
    assert profile(operator(body)).rendered_arguments == set()


@pytest.mark.parametrize(
    ("body", "more", "rendered"),
    [
        ("self.check()", "def check(self):\n    assert self.a", True),
        ("self.check()", "def check(self):\n    self.deeper()\ndef deeper(self):\n    int(self.a)", False),
        ("self.other = self.url", "@property\ndef url(self):\n    return 'x' + self.a", False),
        ("", "@property\ndef url(self):\n    return 'x' + self.a", True),
        ("", "@a.setter\ndef a(self, value):\n    self._a = int(value)", False),
        ("", "def __setattr__(self, name, value):\n    pass", False),
        ("", "def render_template_fields(self, context):\n    pass", False),
        ("", "def render_template_fields(self, context):\n    super().render_template_fields(context)", True),
        ("", "template_ext = EXTENSIONS", False),
    ],
)
def test_other_members_count_when_the_constructor_or_airflow_runs_them(profile, body, more, rendered):
    assert ("a" in profile(operator(f"self.a = a\n{body}", more=more)).rendered_arguments) is rendered


@pytest.mark.parametrize(
    ("signature", "body", "expected"),
    [
        ("**kwargs", "super().__init__(**kwargs)", {"bash_command", "cwd", "env"}),
        ("cmd, **kw", "super().__init__(bash_command=cmd, **kw)", {"cmd", "cwd", "env"}),
        ("cmd, **kw", "BashOperator.__init__(self, bash_command=cmd, **kw)", {"cmd", "cwd", "env"}),
        ("cmd, **kw", "super().__init__(bash_command='a ' + cmd, **kw)", {"cwd", "env"}),
        ("cmd, **kw", "super().__init__(bash_command=cmd, task_id=cmd, **kw)", {"cwd", "env"}),
        ("cmd", "super().__init__(bash_command=cmd, task_id='t')", {"cmd"}),
        ("**kw", "super().__init__(**kw); self.first = kw['bash_command'][0]", {"cwd", "env"}),
        ("**kw", "super().__init__(**kw); self.raw = self.bash_command", {"cwd", "env"}),
        ("**kw", "kw['env'] = {}; super().__init__(**kw)", {"bash_command", "cwd"}),
        ("**kw", "self.env = kw.pop('vars'); super().__init__(**kw)", {"bash_command", "cwd", "env", "vars"}),
        ("**kw", "super().__init__(**kw); self.kw = kw", set()),
        ("**kw", "prepare(kw); super().__init__(**kw)", set()),
        ("**kw", "super().__init__(**{**DEFAULTS, **kw})", set()),
    ],
)
def test_arguments_are_followed_into_the_base(profile, signature, body, expected):
    source = f"class Op(BashOperator):\n    def __init__(self, {signature}):\n        {body}"
    assert profile(source).rendered_arguments == expected


def test_positional_arguments_are_followed_into_the_base(profile):
    child = "class Child(Op):\n    def __init__(self, x, y, **kwargs):\n        super().__init__(x, y, **kwargs)"
    assert profile(operator("self.a = a", "other, a, **kwargs") + child).rendered_arguments == {"y"}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("['x']", {"x"}),
        ("('x', *Shell.template_fields)", {"x", "bash_command", "cwd", "env"}),
        ("tuple(Shell.template_fields) + ('x',)", {"x", "bash_command", "cwd", "env"}),
        ("tuple({'x'} | (set(Shell.template_fields) - {'env'}))", {"x", "bash_command", "cwd"}),
        ("('x', *MORE)", {"x"}),
        ("compute()", set()),
        ("('env')", set()),
    ],
)
def test_template_fields(profile, fields, expected):
    assert profile(f"class Op(Shell):\n    template_fields = {fields}").template_fields == expected


def test_a_subclass_can_template_what_its_base_only_stores(profile):
    found = profile("class Op(BashOperator):\n    template_fields = ('output_encoding', 'pool')")
    assert found.rendered_arguments == {"output_encoding"}


def test_a_subclass_holds_in_every_version_that_its_base_does(profile):
    assert profile("class Op(BashOperator): ...", target=None).rendered_arguments == {"bash_command", "env"}


def test_a_mixin_comes_before_the_base_that_follows_it(profile):
    found = profile("class Mixin(object):\n    template_fields = ('env',)\nclass Op(Mixin, BashOperator, ABC): ...")
    assert found.complete
    assert found.lineage[:4] == ("Op", "Mixin", "BashOperator", "BaseOperator")
    assert found.rendered_arguments == {"env"}


@pytest.mark.parametrize("source", ["class Op(Unknown, BashOperator): ...", "@wrap\nclass Op(BashOperator): ..."])
def test_nothing_is_promised_of_a_class_that_cannot_be_read_in_full(profile, source):
    found = profile(source)
    assert found.is_operator
    assert not found.rendered_arguments
    assert not found.forwards("retries")


def test_a_namesake_of_the_base_class_is_no_operator(profile):
    assert not profile("class BaseOperator: ...\nclass Op(BaseOperator): ...").is_operator


def test_parameters_are_those_that_a_caller_can_give(profile):
    found = profile("""
        class Op(BashOperator):
            def __init__(self, table, limit=10, *, when=now(), **kwargs):
                super().__init__(bash_command="x", **kwargs)
    """)
    assert found.required == {"table", "task_id"}
    assert "bash_command" not in found.parameters
    defaults = {name: found.parameters[name] for name in ("limit", "when", "env", "retries", "depends_on_past")}
    assert defaults == {"limit": "10", "when": None, "env": "None", "retries": None, "depends_on_past": "False"}
