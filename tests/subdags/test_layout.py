"""A dead parameter goes from lists of every layout, and their comments stay."""

import pytest

from cases import rewrite, write_files

SHOP = """
from airflow import DAG
from airflow.operators.empty import EmptyOperator
from airflow.operators.subdag import SubDagOperator


def build({parameters}):
    child = DAG("shop.sub", schedule=when)
    EmptyOperator(task_id=name, dag=child)
    return child


with DAG("shop"):
    SubDagOperator(task_id="sub", subdag=build({arguments}))
"""


@pytest.mark.parametrize(
    ("parameters", "arguments", "new_parameters", "new_arguments"),
    [
        ("when, name", 'None, "a"', "name", '"a"'),
        ("name, when=None", '("a"), (None)', "name", '("a")'),
        ("name, *, when", '"a", when=None', "name", '"a"'),
        ("name, when, *rest, **more", '"a", None', "name, *rest, **more", '"a"'),
        ("*, when, name, **more", 'name="a", when=None', "*, name, **more", 'name="a"'),
        ("when, name", '*(None, "a")', "when, name", '*(None, "a")'),
        (
            "\n    name,  # of the task\n    when,  # a schedule\n",
            '\n        "a",\n        # never\n        None,\n    ',
            "\n    name,  # of the task\n    # a schedule\n",
            '\n        "a",\n        # never\n    ',
        ),
    ],
)
def test_a_dead_parameter_goes(tmp_path, parameters, arguments, new_parameters, new_arguments):
    write_files(tmp_path, {"dags/shop.py": SHOP.format(parameters=parameters, arguments=arguments)})
    rewrite(tmp_path, ["subdags"])
    text = (tmp_path / "dags/shop.py").read_text()
    assert f"def build({new_parameters}):" in text
    assert text.endswith(f"    build({new_arguments})\n")
