"""The first load's profile, on both Airflows."""

import os
import textwrap
from types import SimpleNamespace

import pytest

from dagfix.analysis.costs import Function, Line
from dagfix.evidence.options import SILENT, EvidenceOptions
from dagfix.evidence.profile.collect import profile
from dagfix.evidence.sandbox.session import open_sandbox
from evidence.projects import FIRST_LINE, dag_file, project_at, write

pytestmark = pytest.mark.airflow

LIBRARIES = {
    "slow_library/__init__.py": "import time\nfrom . import part\ntime.sleep(0.2)\n",
    "slow_library/part.py": "import shared_base\n",
    "slow_library/extra.py": "",
    "other_library.py": "import shared_base\ntry:\n    import not_installed\nexcept ImportError:\n    pass\n",
    "shared_base.py": "",
    "lazy_library.py": textwrap.dedent("""
        def __getattr__(name):
            if name != "Thing":
                raise AttributeError(name)
            import behind_the_name
            globals()[name] = 1
            return 1

        def client():
            import behind_the_call
    """),
    "behind_the_name.py": "",
    "behind_the_call.py": "",
    "for_the_processor.py": "",
}
HELPER = """\
import functools, time
from airflow.models import Variable
import other_library

class Catalog:
    @functools.wraps(print)
    def fetch(self):
        time.sleep(0.02)
        return Variable.get("catalog")

def fetch_all():
    for _ in range(5):
        Catalog().fetch()
"""
PROVIDER = "airflow.providers.common.sql.operators.sql"
FILES = {
    "dags/imports.py": dag_file(top="import slow_library\nfrom slow_library import extra\nfrom lib import helper"),
    "dags/lazy.py": dag_file(
        top="from lazy_library import Thing\nfrom lazy_library import Thing, client\nclient()\nimport for_the_processor"
    ),
    "dags/repeats.py": dag_file(top="from lib.helper import fetch_all\nfetch_all()\nBaseHook.get_connection('db')"),
    "dags/provider.py": dag_file(top=f"import {PROVIDER}"),
    "dags/hangs.py": dag_file(top="import other_library, time\ntime.sleep(600)"),
    "dags/lib/helper.py": HELPER,
    "dags/.airflowignore": "lib\n",
    "plugins/ahead.py": "import sys\nif sys.argv[1] in ('scheduler', 'dag-processor'):\n    import for_the_processor\n",
}


@pytest.fixture(scope="module", params=["airflow2", "airflow3"])
def loaded(request, tmp_path_factory):
    root, libraries = write(tmp_path_factory.mktemp("profile"), FILES), tmp_path_factory.mktemp("libraries")
    project, airflow = project_at(root, request.getfixturevalue(request.param))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", os.fspath(write(libraries, LIBRARIES)))
        with open_sandbox(project, project, airflow, EvidenceOptions(seconds_per_file=8), SILENT) as sandbox:
            return SimpleNamespace(costs=profile(sandbox, project), dags=root / "dags")


def test_each_module_has_its_own_time_and_its_importer(loaded):
    file = loaded.dags / "imports.py"
    modules = loaded.costs.files[file].loaded
    assert modules["slow_library"] == Line(file, FIRST_LINE)
    assert modules["shared_base"] == "slow_library.part"
    assert modules["other_library"] == Line(loaded.dags / "lib/helper.py", 3)
    assert modules.keys().isdisjoint({"lib", "lib.helper", "not_installed", "airflow"})
    assert loaded.costs.module_seconds["slow_library"] > 0.1 > loaded.costs.module_seconds["slow_library.part"]


def test_an_import_needs_also_what_was_loaded_already(loaded):
    needs = loaded.costs.needs
    assert needs("other_library") == {"other_library", "shared_base"}
    assert needs("slow_library.no_module") == {"slow_library", "slow_library.part", "shared_base"}
    assert needs("slow_library.extra") == needs("slow_library") | {"slow_library.extra"}


def test_what_is_imported_on_demand_goes_to_the_name_or_the_call(loaded):
    file = loaded.dags / "lazy.py"
    imports = loaded.costs.files[file].imports
    assert loaded.costs.needs("lazy_library.client") == {"lazy_library"}
    assert "behind_the_name" in loaded.costs.needs(*imports[Line(file, FIRST_LINE + 1)])
    assert imports[Line(file, FIRST_LINE + 2)] == {"behind_the_call"}


def test_what_the_processor_has_costs_only_a_worker(loaded):
    costs, file = loaded.costs, loaded.dags / "provider.py"
    assert PROVIDER in costs.pre_imports[file]
    assert PROVIDER in costs.preloaded & costs.cold(file)
    assert PROVIDER not in costs.files[file].loaded
    assert "for_the_processor" in costs.at_start - costs.built_in
    assert "for_the_processor" not in costs.files[loaded.dags / "lazy.py"].loaded


def test_lines_and_functions_have_calls_seconds_and_lookups(loaded):
    costs, file, helper = loaded.costs, loaded.dags / "repeats.py", loaded.dags / "lib/helper.py"
    fetch = costs.functions[Function(helper, "Catalog.fetch")]
    assert (fetch.calls, fetch.variables, fetch.own_lookups, fetch.repeated_lookups) == (5, 5, 5, 4)
    outer = costs.lines[Line(file, FIRST_LINE + 1)]
    assert (outer.calls, outer.variables, outer.own_lookups) == (1, 5, 0)
    assert outer.seconds >= fetch.seconds >= costs.lines[Line(helper, 8)].seconds > 0.05
    assert costs.lines[Line(helper, 13)].calls == 5
    assert costs.lines[Line(file, FIRST_LINE + 2)].connections == 1
    assert "catalog" not in repr(costs.files[file])


def test_a_file_that_times_out_has_its_profile(loaded):
    file = loaded.dags / "hangs.py"
    parse = loaded.costs.files[file]
    assert not parse.is_whole
    assert "other_library" in parse.loaded
    assert max(parse.lines, key=lambda line: parse.lines[line].seconds) == Line(file, FIRST_LINE + 1)
