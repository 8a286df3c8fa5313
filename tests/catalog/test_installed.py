import pytest

from dagfix.catalog import Catalog

OPERATOR = """
from airflow.models import BaseOperator

raise SystemExit("installed source must not run")

class Load(BaseOperator):
    template_fields = ("table",)
    def __init__(self, table, **kwargs):
        super().__init__(**kwargs)
        self.table = table
"""


@pytest.fixture
def installed(tmp_path):
    def catalog(files, target=(2, 11)):
        for name, source in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(source)
        return Catalog(target, [tmp_path / "missing", tmp_path])

    return catalog


def test_installed_source_overrides_the_data_also_behind_an_old_path(installed):
    catalog = installed({"airflow/operators/bash.py": OPERATOR.replace("Load", "BashOperator")})
    assert catalog.find("airflow.operators.bash.BashOperator").rendered_arguments == {"table"}
    assert catalog.find("airflow.operators.bash_operator.BashOperator").rendered_arguments == {"table"}


@pytest.mark.parametrize(
    ("init", "path"),
    [
        ("", "vendor.load.Load"),
        ("from .load import Load as Upload", "vendor.Upload"),
        ("from vendor.load import *", "vendor.Load"),
        ("try:\n    from gone import Load\nexcept ImportError:\n    from .load import Load", "vendor.Load"),
        ("from .load import Load\nOld = Load", "vendor.Old"),
        ("from .load import Load\nclass Load(Load): ...", "vendor.Load"),
        ("__lazy_imports = {'Load': '.load'}", "vendor.Load"),
        ("__deprecated_classes = {'old': {'Old': 'vendor.load.Load'}}", "vendor.old.Old"),
        ("__deprecated_classes = {'old': {'*': 'vendor.load'}}", "vendor.old.Load"),
    ],
)
def test_a_third_party_operator(installed, init, path):
    catalog = installed({"vendor/__init__.py": f"# For airflow.\n{init}", "vendor/load.py": OPERATOR})
    assert catalog.find(path).rendered_arguments == {"table"}


@pytest.mark.parametrize(("target", "takes_old_keyword"), [((2, 11), True), ((3, 3), False)])
def test_of_two_imports_the_one_for_the_target_counts(installed, target, takes_old_keyword):
    source = """
if AIRFLOW_3:
    from airflow.sdk import BaseOperator
else:
    from airflow.models.baseoperator import BaseOperator
class Load(BaseOperator): ...
"""
    found = installed({"vendor.py": source}, target).find("vendor.Load")
    assert ("task_concurrency" in found.parameters) is takes_old_keyword


def test_source_that_cannot_be_parsed_leaves_the_answer_to_the_data(installed):
    catalog = installed({"airflow/operators/bash.py": "class BashOperator(:"})
    assert "env" in catalog.find("airflow.operators.bash.BashOperator").rendered_arguments


def test_a_circle_of_imports_ends(installed):
    catalog = installed({"airflow_a.py": "from airflow_b import X", "airflow_b.py": "from airflow_a import X"})
    assert catalog.find("airflow_a.X") is None


def test_a_package_that_knows_nothing_of_airflow_is_not_read(installed):
    assert installed({"frames.py": "class Frame: ..."}).find("frames.Frame") is None
