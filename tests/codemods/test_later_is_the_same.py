"""A value or a module that is made later must be the same. Each program is a DAG file, with `# file:` for others."""

import re
import textwrap

import pytest

from cases import rewrite, write_files

HEAD = "import json, os, time\nfrom pathlib import Path\nfrom airflow import DAG\nfrom airflow.decorators import task\n"
TAIL = '\nwith DAG("d"):\n    work()\n'
READ_LATER = "\ndef use():\n    return VALUE\n@task\ndef other():\n    return use()\n"
RATE = 'from airflow.models import Variable\nVALUE = float(Variable.get("rate"))\n'
CLIENT = 'import boto3\nVALUE = boto3.client("s3")\n'
STATE = 'STATE = Path(__file__).with_name("state.json")\nVALUE = json.loads(STATE.read_text())\n'


def outcomes(tmp_path, program, select):
    first, *others = re.split(r"^# file: (\S+)\n", textwrap.dedent(program), flags=re.MULTILINE)
    write_files(tmp_path, {"dags/d.py": HEAD + first + TAIL, **dict(zip(others[::2], others[1::2], strict=True))})
    return rewrite(tmp_path, select).findings


def is_deferred(tmp_path, start, work, rest=""):
    program = f"{start}{READ_LATER}@task\ndef work():\n{textwrap.indent(work, '    ')}\n    return use()\n{rest}"
    found = outcomes(tmp_path, program, ["variables", "toplevel"])
    return any(finding.applied and finding.subject == "VALUE" for finding in found)


@pytest.mark.parametrize(
    ("start", "work", "rest"),
    [
        (RATE, "pass", ""),
        (RATE, 'os.environ["TZ_NAME"] = "x"', ""),
        (RATE, "sorted([1], key=lambda n: n * VALUE)", ""),
        (CLIENT, "pass", ""),
        (CLIENT, "pass", '@task\ndef apart():\n    os.environ["AWS_PROFILE"] = "x"\n'),
        ('os.environ["AWS_PROFILE"] = "x"\n' + CLIENT, "pass", ""),
        (STATE, "pass", ""),
        (STATE, 'Path("/tmp/out.csv").write_text("")', ""),
        (RATE.replace("float(", "(").replace('"))', '")).strip().split(",")'), "pass", ""),
        ("import boto3, logging\nlog = logging.getLogger()\ndef make():\n log.error('x')\n return boto3.client('s3')\n"
         "VALUE = make()\n", "pass", ""),
    ],
)  # fmt: skip
def test_nothing_comes_between(tmp_path, start, work, rest):
    assert is_deferred(tmp_path, start, work, rest)


@pytest.mark.parametrize(
    ("start", "work", "rest"),
    [
        ("import pandas as pd\nVALUE = pd.Timestamp.now()\n", "pass", ""),
        ('import pandas as pd\nVALUE = pd.to_datetime("today")\n', "pass", ""),
        (RATE.replace('"))', '")) + time.time()'), "pass", ""),
        ("import numpy as np\nVALUE = np.random.rand(3)\n", "pass", ""),
        (CLIENT, 'os.environ.update(AWS_PROFILE="x")', ""),
        (CLIENT, "from dotenv import load_dotenv\nload_dotenv()", ""),
        (CLIENT, "boto3.setup_default_session()", ""),
        (CLIENT, "boto3.DEFAULT_SESSION = None", ""),
        (CLIENT, "Accounts().switch()", 'class Accounts:\n def switch(self):\n  os.environ["A"] = "b"\n'),
        (CLIENT, 'STEPS["a"]()', 'def switch():\n os.environ["A"] = "b"\nSTEPS = {"a": switch}\n'),
        (CLIENT, "pass", 'import later\n# file: dags/later.py\nimport os\nos.environ["AWS_PROFILE"] = "x"\n'),
        (RATE, 'os.environ["AIRFLOW_VAR_RATE"] = "2"', ""),
        (STATE, 'import shutil\nshutil.copy("/tmp/new.tmp", STATE)', ""),
        (STATE, 'Path("/tmp/new.tmp").rename(STATE)', ""),
        (STATE, 'import boto3\nboto3.client("s3").download_file("b", "k", str(STATE))', ""),
        (STATE, "import sync\nsync.fetch(to=STATE)", ""),
        (STATE, 'os.system("git pull")', ""),
        ('VALUE = Path("state.json").read_text()\n', 'os.chdir("/tmp")', ""),
        ('VALUE = os.listdir("/in")\n', 'open("/in/new.txt", "w").close()', ""),
        ('import requests\nVALUE = requests.get("http://h/n").json()\n', 'requests.post("http://h/n")', ""),
        (CLIENT, "import threading\nthreading.Thread(target=use).start()", ""),
        (CLIENT, "from concurrent.futures import ThreadPoolExecutor as P\nP().submit(lambda: use())", ""),
        (CLIENT, "pass", "import threading\nclass Worker(threading.Thread):\n def run(self):\n  use()\n"),
        (RATE, "pass", "import ray\n@ray.remote\ndef far():\n return use()\n"),
        (RATE, "spark().parallelize([1]).map(lambda n: n * VALUE)", "def spark(): ...\n"),
        (RATE, "pass", "from airflow.timetables.base import Timetable\nclass T(Timetable):\n def next_dagrun_info(s):\n"
         "  return use()\n"),
        (RATE, "pass", "from airflow.listeners import hookimpl\n@hookimpl\ndef on_starting(c):\n use()\n"),
        ("from dask.distributed import Client\nVALUE = Client()\n", "pass", ""),
        ("import boto3, pager\nalarm = pager.Pager()\ndef make():\n alarm.error('x')\n return boto3.client('s3')\n"
         "VALUE = make()\n", "pass", ""),
        ('import boto3\nVALUE = boto3.client("s3").copy({}, "b", "k")\n', "pass", ""),
        ('import pandas as pd, duckdb\nVALUE = pd.DataFrame()\n', 'duckdb.sql(open("q.sql").read())', ""),
        ("import pandas as pd, sqlish\nVALUE = pd.DataFrame()\n", 'sqlish.run("select * from VALUE")', ""),
    ],
)  # fmt: skip
def test_something_may_come_between(tmp_path, start, work, rest):
    assert not is_deferred(tmp_path, start, work, rest)


def is_delayed(tmp_path, module, after_import=""):
    program = (
        f"import own\n{after_import}\n@task\ndef work():\n    return own.Model\n# file: dags/own.py\n"
        f"import os\nfrom sklearn.base import BaseEstimator\nclass Model(BaseEstimator): ...\n{module}\n"
    )
    return any(found.applied and found.subject == "own" for found in outcomes(tmp_path, program, ["imports"]))


@pytest.mark.parametrize(
    ("module", "after_import", "expected"),
    [
        ("import logging\nlog = logging.getLogger(__name__)", "", True),
        ('LEVEL = os.getenv("LEVEL")', 'os.environ["OTHER"] = "x"', True),
        ("import dataclasses\n@dataclasses.dataclass\nclass Row: ...", "", True),
        ('LEVEL = os.getenv("LEVEL")', 'os.environ["LEVEL"] = "x"', False),
        ('def level(): return os.environ["LEVEL"]\nLEVEL = level()', "import dotenv\ndotenv.load_dotenv()", False),
        ("from sqlalchemy.orm import DeclarativeBase\nclass Base(DeclarativeBase): ...", "", False),
        ("import prometheus_client\nROWS = prometheus_client.Counter('rows', '')", "", False),
        ("from app import app\n@app.route('/')\ndef page(): ...", "", False),
        ("from base import Step\nclass Load(Step): ...\n# file: dags/base.py\nALL = []\nclass Step:\n"
         " def __init_subclass__(cls): ALL.append(cls)", "", False),
        ("from base import Meta\nclass L(metaclass=Meta): ...\n"
         "# file: dags/base.py\nclass Meta(type): ...", "", False),
        ("from base import registry\nregistry()['a'] = 1\n# file: dags/base.py\nALL = {}\n"
         "def registry(): return ALL", "",         False),
        ("from base import registry\nknown = registry()\nknown['a'] = 1\n# file: dags/base.py\nALL = {}\n"
         "def registry(): return ALL", "", False),
    ],
)  # fmt: skip
def test_an_own_module_is_delayed_only_if_its_top_level_can_wait(tmp_path, module, after_import, expected):
    assert is_delayed(tmp_path, module, after_import) is expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("def f(x: pd.Series): ...\n@task\ndef work(): f(1)", True),
        ("def f(x: pd.Series): ...\n@task\ndef work(frame=None): frame.apply(f)", True),
        ("import dataclasses as d\n@d.dataclass\nclass C:\n x: pd.Series\n@task\ndef work(): C(1)", True),
        ("def f(x: pd.Series): ...\n@task\ndef work():\n import typer\n typer.run(f)", False),
        ("def f(x: pd.Series): ...\nALL = [f]\n@task\ndef work():\n import lib\n for g in ALL: lib.udf(g)", False),
        ("def f(x: pd.Series): ...\n@task\ndef work(): return f.__annotations__", False),
        ("import inspect\ndef checked(g):\n inspect.signature(g)\n return g\n"
         "@checked\ndef f(x: pd.Series): ...", False),
        ("import functools\n@functools.singledispatch\ndef f(x): ...\n@f.register\ndef _(x: pd.Series): ...", False),
        ("import apache_beam\nclass D(apache_beam.DoFn):\n def process(self, x: pd.Series): ...", False),
        ("import dataclasses as d, dacite\n@d.dataclass\nclass C:\n x: pd.Series\n"
         "def g(): dacite.from_dict(C, {})", False),
        ("import dataclasses as d, pydantic\n@d.dataclass\nclass C:\n x: pd.Series\n"
         "class M(pydantic.BaseModel):\n c: C", False),
        ("import dataclasses as d\n@d.dataclass\nclass C:\n x: pd.Series\n# file: dags/conv.py\nimport dataclasses\n"
         "def convert(o): return [f.type for f in dataclasses.fields(o)]", False),
    ],
)  # fmt: skip
def test_an_annotation_is_quoted_only_if_nothing_reads_it(tmp_path, code, expected):
    found = outcomes(tmp_path, "import pandas as pd\n" + code + "\n", ["imports"])
    assert [finding.applied for finding in found if finding.subject == "pandas"] == [expected]
