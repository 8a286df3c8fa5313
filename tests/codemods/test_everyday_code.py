"""Everyday code that a default change must leave, and code like it that it must fix. `# file:` starts another file."""

import re
import textwrap

import pytest

from cases import files_in, rewrite, write_files

HEAD = """\
import copy, json, os, yaml
from pathlib import Path
from airflow import DAG
from airflow.decorators import dag, task
from airflow.hooks.base import BaseHook
from airflow.models import Variable
from airflow.operators.bash import BashOperator as B
from airflow.operators.python import PythonOperator as P
dag0 = DAG("d")
"""


def rewritten(tmp_path, program, codemod):
    """The text of all files afterwards, or None if nothing changed."""
    first, *others = re.split(r"^# file: (\S+)\n", textwrap.dedent(program), flags=re.MULTILINE)
    write_files(tmp_path, {"dags/d.py": HEAD + first, **dict(zip(others[::2], others[1::2], strict=True))})
    if not rewrite(tmp_path, [codemod]).changed:
        return None
    assert not rewrite(tmp_path, [codemod]).changed
    return "".join(files_in(tmp_path).values())


RESULT_MAY_BE_CHANGED = {
    "through an entry by a computed name": """
        import intake
        def catalog(): return intake.open_catalog("/c.yaml")
        for n in "ab":
            getattr(catalog(), n).metadata["seen"] = n
    """,
    "by a method with a computed name": """
        def settings(): return json.load(open("/c.json"))
        for n in ("pop", "get"):
            B(task_id=n, bash_command=getattr(settings(), n)("k"))
    """,
    "grown in place": """
        for n in "ab":
            c = Variable.get("c", deserialize_json=True)
            c += [n]
            B(task_id=n, bash_command=" ".join(c))
    """,
    "merged in place": """
        for n in "ab":
            c = json.load(open("/c.json"))
            c |= {"n": n}
            B(task_id=n, bash_command="x", env=c)
    """,
    "shuffled": """
        import random
        for n in "ab":
            d = json.load(open("/c.json"))
            random.shuffle(d)
    """,
    "a list as the default": """
        for n in "ab":
            l = Variable.get("a", default_var=[])
            l.append(n)
    """,
    "through the task": """
        for n in "ab":
            t = B(task_id=n, bash_command="x", env=Variable.get("c", deserialize_json=True))
            t.env["N"] = n
    """,
    "grown through the task": """
        for n in "ab":
            t = B(task_id=n, bash_command="x", email=json.load(open("/c.json")))
            t.email += [n]
    """,
    "unpacked into the task": """
        for n in "ab":
            t = B(task_id=n, **json.load(open("/c.json")))
            t.env["N"] = n
    """,
    "through default args": """
        for n in "ab":
            t = B(task_id=n, bash_command="x", default_args=json.load(open("/c.json")))
            t.email.append(n)
    """,
    "through a decorated task": """
        @task
        def f(c): pass
        for n in "ab":
            x = f(json.load(open("/c.json")))
            x.operator.op_args[0]["n"] = n
    """,
    "outlets": """
        for n in "ab":
            t = B(task_id=n, bash_command="x", outlets=json.load(open("/c.json")))
            t.add_outlets([n])
    """,
    "through the DAG": """
        for n in "ab":
            d = DAG(n, tags=Variable.get("c", deserialize_json=True))
            d.tags.append(n)
    """,
    "through a dataset": """
        from airflow.datasets import Dataset
        for n in "ab":
            d = Dataset(n, extra=yaml.safe_load(open("/c")))
            d.extra["n"] = n
    """,
    "by a policy": """
        for n in "ab":
            B(task_id=n, bash_command="x", env=json.load(open("/c.json")))
        # file: config/airflow_local_settings.py
        def task_policy(task):
            task.env["TASK"] = task.task_id
    """,
    "by a provider": """
        from airflow.providers.databricks.operators.databricks import DatabricksRunNowOperator as D
        for n in "ab":
            D(task_id=n, **json.load(open("/c.json")))
    """,
    "by a base class": """
        from airflow.providers.databricks.operators.databricks import DatabricksSubmitRunOperator as D
        class M(D):
            def __init__(self, spec, **kw):
                super().__init__(json=spec, **kw)
        for n in "ab":
            M(task_id=n, spec=json.load(open("/c.json")))
    """,
    "by an unknown method": """
        for n in "ab":
            c = BaseHook.get_connection("db")
            c.set_extra(json.dumps({"n": n}))
            B(task_id=n, bash_command=c.get_uri())
    """,
    "by a dataclass": """
        from dataclasses import dataclass
        @dataclass
        class C:
            tags: list
            def __post_init__(self):
                self.tags.append("x")
        for n in "ab":
            C(**json.load(open("/c.json")))
    """,
    "in a namespace": """
        from types import SimpleNamespace
        for n in "ab":
            c = SimpleNamespace(**json.load(open("/c")))
            c.tags.append(n)
    """,
    "a closure": """
        def counter(k):
            v = Variable.get(k); n = 0
            def inc():
                nonlocal n
                n += 1
                return f"{v}{n}"
            return inc
        for n in "ab":
            c = counter("k")
            B(task_id=c(), bash_command="x")
    """,
    "in a view": """
        from collections import ChainMap
        for n in "ab":
            c = ChainMap(json.load(open("/c.json")), {})
            c["n"] = n
    """,
    "by a mapped function": """
        def tag(t):
            t["x"] += 1
            return t
        for n in "ab":
            l = list(map(tag, json.load(open("/c.json"))))
    """,
    "picked by next": """
        for n in "ab":
            t = next(x for x in json.load(open("/c.json")) if x["a"])
            t["id"] = n
    """,
    "picked by max": """
        for n in "ab":
            t = max(json.load(open("/c.json")), key=len)
            t["id"] = n
    """,
    "in a pattern": """
        for n in "ab":
            match yaml.safe_load(open("/c.yml")):
                case {"env": e}:
                    e["n"] = n
    """,
    "a set": """
        def known(p):
            return set(open(p).read().split())
        for n in "ab":
            s = known("/k")
            s.difference_update({n})
    """,
    "by an unknown callee": """
        def a(c): c.pop("type")
        H = {"a": a}
        for n in "ab":
            H[n](json.load(open("/c.json")))
    """,
    "returned to a table": """
        def load(): return yaml.safe_load(open("/c"))
        L = {"y": load}
        load()
        for n in "ab": L["y"]()["n"] = n
    """,
    "returned to a decorator": """
        def stamped(f):
            def w(n):
                c = f(); c["n"] = n; return c
            return w
        @stamped
        def load(): return yaml.safe_load(open("/c"))
        for n in "ab": load(n)
    """,
    "yielded by a context manager": """
        from contextlib import contextmanager
        @contextmanager
        def conf(): yield yaml.safe_load(open("/c"))
        for n in "ab":
            with conf() as c: c["n"] = n
    """,
    "summed": """
        for n in "ab":
            for t in sum(yaml.safe_load(open("/c")), []): t.pop("a")
    """,
}
RESULT_MAY_DIFFER = {
    "key on a class": """
        class S:
            env = "a"
        def conf():
            return Variable.get(S.env)
        for n in "ab":
            S.env = n
            B(task_id=n, bash_command=conf())
    """,
    "key set from outside": """
        import cfg
        for n in "ab":
            cfg.TENANT = n
            B(task_id=n, bash_command=cfg.conf())
        # file: dags/cfg.py
        from airflow.models import Variable
        TENANT = "a"
        def conf():
            return Variable.get(TENANT)
    """,
    "key in a module": """
        import cfg
        for n in "ab":
            cfg.use(n)
            B(task_id=n, bash_command=Variable.get(cfg.TENANT))
        # file: dags/cfg.py
        TENANT = "a"
        def use(n):
            global TENANT
            TENANT = n
    """,
    "key on an object": """
        class S:
            def use(self, n):
                self.key = n
        s = S()
        for n in "ab":
            s.use(n)
            B(task_id=n, bash_command=Variable.get(s.key))
    """,
    "key from an open file": """
        F = open("/keys")
        for n in "ab":
            B(task_id=n, bash_command=Variable.get(F.readline()))
    """,
    "waited for": """
        import time
        while Variable.get("ready") != "1":
            time.sleep(1)
    """,
    "retried": """
        import tenacity
        @tenacity.retry
        def ready():
            assert Variable.get("r") == "1"
        ready(); ready()
    """,
    "printed by name": """
        for n in "ab":
            B(task_id=n, bash_command=f"{Variable.get('a')=}")
    """,
    "key in a parser": """
        import configparser
        C = configparser.ConfigParser()
        for n in "ab":
            C.read(n); B(task_id=n, bash_command=Variable.get(C["a"]["k"]))
    """,
    "key imported again": """
        from ca import KEY
        a = Variable.get(KEY)
        from cb import KEY
        b = Variable.get(KEY)
        # file: dags/ca.py
        KEY = "a"
        # file: dags/cb.py
        KEY = "b"
    """,
    "key under a star": """
        KEY = "a"
        a = Variable.get(KEY)
        from cb import *
        b = Variable.get(KEY)
        # file: dags/cb.py
        KEY = "b"
    """,
    "a Connection that is stored": """
        from airflow.models import Connection
        from airflow import settings
        for n in "ab":
            c = BaseHook.get_connection("db").host
            s = settings.Session(); s.merge(Connection(conn_id="db", host=n)); s.commit()
    """,
}
SHARED = {
    "an entry by a computed name, and an eval that only a task runs": """
        import intake
        def catalog(): return intake.open_catalog("/c.yaml")
        class Source:
            def __init__(self, name): self.entry = getattr(catalog(), name)
        def check(formula): return eval(formula)
        for n in "ab":
            P(task_id=Source(n).entry.metadata.get("id"), python_callable=check)
    """,
    "only read": """
        for n in "ab":
            c = json.load(open("/c.json"))
            s = c["cmd"]
            s += " x"
            B(task_id=n, bash_command=s.strip(), env=c["env"], pool=c.get("pool"))
    """,
    "given to DAGs": """
        def make(n):
            with open("/c.yml") as f:
                c = yaml.safe_load(f)
            return DAG(n, tags=c["tags"], default_args=c["args"])
        for n in "ab":
            globals()[n] = make(n)
    """,
    "a Connection": """
        for n in "ab":
            c = BaseHook.get_connection("db")
            B(task_id=n, bash_command="x {}".format(c.host), env={"U": c.get_uri(), "R": c.extra_dejson.get("r")})
    """,
    "copied": """
        for n in "ab":
            c = copy.deepcopy(yaml.safe_load(open("/c")))
            c["a"]["n"] = n
    """,
    "copied at the top": """
        import logging
        for n in "ab":
            c = Variable.get("c", deserialize_json=True)
            args = dict(c["args"], owner=n)
            args["x"] = int(c["x"])
            logging.info("%s", c)
            with DAG(n, default_args=args, schedule=c.get("cron")):
                for t in sorted(c["tables"]):
                    P(task_id=f"{t}", python_callable=print, op_kwargs={"t": t, "c": c})
    """,
    "text": """
        def sql(): return Path("/q.sql").read_text()
        for n in "ab":
            q = sql()
            q += n
            B(task_id=n, bash_command=q)
    """,
}
READ_STAYS = {
    "the handler does more": """
        import requests
        try:
            A = Variable.get("a")
        except KeyError:
            requests.post("u")
            raise
        B(task_id="a", bash_command=f"x {A}", dag=dag0)
    """,
    "the new error is caught": """
        def a():
            try:
                return Variable.get("a")
            except KeyError:
                raise ValueError
        try:
            A = a()
        except ValueError:
            A = "x"
        B(task_id="a", bash_command=f"x {A}", dag=dag0)
    """,
    "the new error is caught at the import": """
        try:
            from cfg import A
        except ImportError:
            A = "x"
        B(task_id="a", bash_command=f"x {A}", dag=dag0)
        # file: dags/cfg.py
        from airflow.models import Variable
        try:
            A = Variable.get("a")
        except KeyError:
            raise ImportError("unconfigured")
    """,
    "caught under another name": """
        def build():
            try:
                a = Variable.get("a")
            except KeyError:
                raise RuntimeError
            B(task_id="a", bash_command=f"x {a}", dag=dag0)
        for f in [build]:
            try: f()
            except RuntimeError: pass
    """,
    "caught around a method": """
        class F:
            def a(self): return Variable.get("a")
        try:
            B(task_id="a", bash_command="x " + F().a(), dag=dag0)
        except KeyError:
            pass
    """,
    "caught around a constructor": """
        class F:
            def __init__(self): self.a = Variable.get("a")
        try:
            f = F()
            B(task_id="a", bash_command="x " + f.a, dag=dag0)
        except KeyError:
            pass
    """,
    "caught by a decorator": """
        def safe(f):
            def w():
                try: return f()
                except KeyError: return None
            return w
        @safe
        def build():
            B(task_id="a", bash_command="x " + Variable.get("a"), dag=dag0)
        build()
    """,
    "key on an object": """
        class S:
            def use(self, k): self.key = k; return k
        s = S()
        x = s.use("a")
        A = Variable.get(s.key)
        y = s.use("b")
        @task
        def t(): print(A)
        t()
    """,
    "rendering is off": """
        t = B(task_id="a", bash_command="x " + Variable.get("a"), dag=dag0)
        t.template_fields = ()
    """,
    "compiled": """
        import numba
        R = float(Variable.get("r"))
        @numba.njit
        def f(x): return x * R
        @task
        def t(): f(1)
        t()
    """,
    "caught by a context manager": """
        from contextlib import contextmanager
        @contextmanager
        def quiet():
            try: yield
            except KeyError: pass
        with quiet(): B(task_id="a", bash_command="x " + Variable.get("a"), dag=dag0)
    """,
    "caught around a class": """
        try:
            class C: A = Variable.get("a")
        except KeyError:
            class C: A = "d"
        B(task_id="a", bash_command="x " + C.A, dag=dag0)
    """,
    "rendering is off for the class": """
        B.template_fields = ("env",)
        B(task_id="a", bash_command="x " + Variable.get("a"), dag=dag0)
    """,
    "other file endings": """
        t = B(task_id="a", bash_command="run " + Variable.get("a") + ".tpl", dag=dag0)
        t.template_ext = (".tpl",)
    """,
}
IMPORT_STAYS = {
    "a decorator from a factory that registers": """
        from helper import load
        @task
        def t(): return load()
        # file: dags/helper.py
        import pandas, signals
        COLUMNS = pandas.Index
        def make(): return signals.connect("start")
        on_start = make()
        @on_start
        def load(): return COLUMNS
    """,
    "compiled": """
        import numpy as np
        from numba import jit
        @jit(nopython=True)
        def f(x): return np.log(x)
        @task
        def t(): return f(1)
    """,
    "compiled by a call": """
        import numpy as np
        def f(x): return np.log(x)
        @task
        def t():
            import numba
            return numba.njit(f)(1)
    """,
    "compiled by pandas": """
        import numpy as np
        def f(x): return np.sum(x)
        @task
        def t(df): return df.rolling(3).apply(f, engine="numba", raw=True)
    """,
    "a compiled class": """
        import numpy as np
        from numba.experimental import jitclass
        @jitclass
        class K:
            def f(self): return np.zeros(1)
    """,
    "a scripted model": """
        import torch
        class N(torch.nn.Module):
            def forward(self, x): return F.relu(x)
        import torchvision.transforms.functional as F
        @task
        def t(): torch.jit.script(N())
    """,
    "callable taken by name": """
        import pandas as pd
        t = P(task_id="a", python_callable=pd.read_csv)
        t.doc_md = getattr(t, "python_callable").__doc__
    """,
    "callable in a template": """
        import pandas as pd
        P(task_id="a", python_callable=pd.read_csv, op_args=["{{ task.python_callable.__name__ }}"])
    """,
    "environment set after the task": """
        from jobs import run
        P(task_id="a", python_callable=run)
        os.environ["STAGE"] = "x"
        # file: dags/jobs.py
        import pandas as pd, os
        class K(pd.DataFrame): pass
        S = os.getenv("STAGE")
        def run(): pass
    """,
    "compiled by a decorator": """
        import numpy as np
        def fast(f):
            import numba
            return numba.njit(f)
        @fast
        def f(x): return np.exp(x)
    """,
    "compiled if installed": """
        import numpy as np
        try:
            from numba import njit
        except ImportError:
            njit = lambda f: f
        @njit
        def f(x): return np.exp(x)
    """,
    "a finaliser": """
        import boto3
        class K:
            def __del__(self): boto3.client("s3")
    """,
}
NOT_PRELOADED = {
    "environment set above": """
        from dotenv import load_dotenv
        load_dotenv()
        import h
        # file: dags/h.py
        from airflow.providers.amazon.aws.hooks.s3 import S3Hook
        class H(S3Hook): pass
    """,
    "environment set by an import": """
        import setup_env
        import h
        # file: dags/setup_env.py
        import os
        os.environ["GRPC_DNS_RESOLVER"] = "native"
        # file: dags/h.py
        from airflow.providers.google.cloud.hooks.gcs import GCSHook
        class H(GCSHook): pass
    """,
    "environment set by a call": """
        import h
        # file: dags/h.py
        import os
        def prepare(): os.environ["GRPC_DNS_RESOLVER"] = "native"
        prepare()
        from airflow.providers.google.cloud.hooks.gcs import GCSHook
        class H(GCSHook): pass
    """,
}
LEFT = [
    pytest.param(codemod, program, id=f"{codemod}: {name}")
    for codemod, programs in [
        ("repeats", RESULT_MAY_BE_CHANGED | RESULT_MAY_DIFFER),
        ("variables", READ_STAYS),
        ("imports", IMPORT_STAYS),
        ("preload", NOT_PRELOADED),
    ]
    for name, program in programs.items()
]


@pytest.mark.parametrize(("codemod", "program"), LEFT)
def test_no_default_change(tmp_path, codemod, program):
    assert rewritten(tmp_path, program, codemod) is None


@pytest.mark.parametrize("name", SHARED)
def test_a_result_that_is_only_read_is_shared(tmp_path, name):
    assert "@cache" in rewritten(tmp_path, SHARED[name], "repeats")


FIXED = {
    "a factory in __all__": """
        from airflow.operators.subdag import SubDagOperator
        from helpers import part
        SubDagOperator(task_id="a", subdag=part("d", "a"), dag=dag0)
        # file: plugins/helpers/__init__.py
        from helpers.parts import part
        __all__ = ["part"]
        # file: plugins/helpers/parts.py
        from airflow import DAG
        from airflow.operators.empty import EmptyOperator
        def part(parent, name):
            child = DAG(f"{parent}.{name}")
            EmptyOperator(task_id="only", dag=child)
            return child
    """,
    "a decorator from a factory": """
        from helper import load
        @task
        def t(): return load()
        # file: dags/helper.py
        import pandas, tenacity
        COLUMNS = pandas.Index
        def make(attempts=5): return tenacity.retry(stop=tenacity.stop_after_attempt(attempts))
        patient = make()
        @patient
        def load(): return COLUMNS
    """,
    "a decision about the same Variable": """
        A = 1
        def build():
            B(task_id=n, bash_command="x " + Variable.get("c", deserialize_json=True)["a"], dag=dag0)
            P(task_id=n, python_callable=print, op_args=[Variable.get("c", deserialize_json=True)["n"]], dag=dag0)
        n = "a"
        build()
    """,
    "a decision about the same name": """
        import boto3, foo
        @dag
        def a():
            C = boto3.client("s3")
            @task
            def t(): C.x()
            t()
        @dag
        def b():
            C = foo.make(boto3.client("s3"))
            @task
            def t(): C.x()
            t()
        a(); b()
    """,
    "two unnamed files": """
        for n in "ab":
            l = Path("/c").read_text().splitlines()
            del l[0]
            m = open("/d").readlines()
            m[:] = m[1:]
    """,
    "two Variable classes": """
        import airflow.sdk
        for n in "ab":
            old = Variable.get("a", default_var="1") + Variable.get("b")
            B(task_id=n, bash_command=old + airflow.sdk.Variable.get("c", default="x"))
    """,
    "a getter is enough": """
        def conf():
            return Variable.get("a")
        def use():
            return conf()
        @dag
        def flow():
            for n in "ab":
                B(task_id=use(), bash_command="x")
            P(task_id="p", python_callable=use)
        d = flow()
        if __name__ == "__main__":
            d.test()
    """,
    "a try that raises": """
        try:
            A = Variable.get("a")
            C = Variable.get("c")
        except KeyError as e:
            raise ValueError(e)
        B(task_id="a", bash_command=f"x {A} {C}", dag=dag0)
    """,
    "a twin with a try": """
        def a():
            try:
                return Variable.get("a")
            except KeyError:
                raise ValueError
        B(task_id="a", bash_command=f"x {a()}", dag=dag0)
        @task
        def t(): a()
    """,
    "an exception for each row": """
        from botocore.exceptions import ClientError
        def f(x):
            try: return int(x)
            except ClientError: return 0
        @task
        def t(): return [f(x) for x in range(3)]
    """,
    "a bucket": """
        from airflow.providers.google.cloud.transfers.gcs_to_bigquery import GCSToBigQueryOperator as G
        G(task_id="a", bucket=Variable.get("b"), source_objects=["x"], destination_project_dataset_table="t", dag=dag0)
        # file: dags/q.sql
        select 1
    """,
}


@pytest.mark.parametrize(
    ("name", "codemod", "has", "lacks"),
    [
        ("a decision about the same Variable", "variables", "var.json.c['a']", "var.json.c['n']"),
        ("a decision about the same name", "toplevel", "c = boto3.client", "c = foo.make"),
        ("two unnamed files", "repeats", 'm = open("/d")', "get_file_2"),
        ("two Variable classes", "repeats", "get_c()", "get_variable"),
        ("a getter is enough", "repeats", "get_use_once()", "CachedWhileParsing"),
        ("a try that raises", "variables", '\nC = "{{ var.value.c }}"', "try:"),
        ("a twin with a try", "variables", 'return "{{', '        return "{{'),
        ("an exception for each row", "imports", "    from botocore", "_import_"),
        ("a decorator from a factory", "imports", "    from helper import load", "\nfrom helper import"),
        ("a factory in __all__", "subdags", "TaskGroup(", "SubDagOperator("),
        ("a bucket", "variables", 'bucket="{{ var.value.b }}"', "render_template"),
    ],
)
def test_what_is_written(tmp_path, name, codemod, has, lacks):
    text = rewritten(tmp_path, FIXED[name], codemod)
    assert has in text
    assert lacks not in text


@pytest.mark.parametrize(("other_use", "is_made"), [("pass", True), ("class Table(pandas.DataFrame): pass", False)])
def test_a_constant_moves_only_if_its_library_then_leaves_the_parse(tmp_path, other_use, is_made):
    own = "import pandas, shared\nDAY = pandas.Timedelta(days=1)\n@task\ndef t(): return DAY\nshared.setup()\n"
    write_files(
        tmp_path, {"dags/d.py": HEAD + own, "dags/shared.py": f"import pandas\ndef setup(): pass\n{other_use}\n"}
    )
    findings = rewrite(tmp_path, ["toplevel", "imports"]).findings
    assert ("\nDAY = " not in files_in(tmp_path)["dags/d.py"]) == is_made
    assert [one.outcome for one in findings if one.codemod == "toplevel"] == ["fixed" if is_made else "left"]


def test_a_long_setting_of_a_shared_module_is_not_deleted(tmp_path):
    columns = "".join(f"    pandas.Timedelta(days={days}),\n" for days in range(5))
    shared = f"import pandas\nOWNER = 'data'\nWINDOWS = [\n{columns}]\n"
    write_files(tmp_path, {"dags/d.py": HEAD + "from shared import OWNER\nprint(OWNER)\n", "dags/shared.py": shared})
    rewrite(tmp_path, ["toplevel", "imports"])
    text = files_in(tmp_path)["dags/shared.py"]
    assert "pandas.Timedelta(days=4)" in text
    assert not text.startswith("import pandas")
