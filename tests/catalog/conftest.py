import ast
import textwrap

import pytest

from dagfix.catalog import Catalog, profile_of

IMPORTS = {
    "BaseHook": "airflow.hooks.base.BaseHook",
    "BaseOperator": "airflow.models.BaseOperator",
    "BaseSensorOperator": "airflow.sensors.base.BaseSensorOperator",
    "BashOperator": "airflow.operators.bash.BashOperator",
    "FileSensor": "airflow.sensors.filesystem.FileSensor",
    "GCSHook": "airflow.providers.google.cloud.hooks.gcs.GCSHook",
    "Shell": "airflow.operators.bash_operator.BashOperator",
    "TimeDeltaSensor": "airflow.sensors.time_delta.TimeDeltaSensor",
    "only_poke": "airflow.sensors.base.poke_mode_only",
}


@pytest.fixture
def profile():
    """Profiles the last class in some source, as the analysis layer does a project's."""

    def read(source, target=(2, 11)):
        catalog = Catalog(target)
        known = {name: catalog.find(dotted) for name, dotted in IMPORTS.items()}
        for node in ast.parse(textwrap.dedent(source)).body:
            bases = [known.get(ast.unparse(base)) for base in node.bases]
            known[node.name] = profile_of(node, bases, lambda written: IMPORTS.get(ast.unparse(written)))
        return known[node.name]

    return read
