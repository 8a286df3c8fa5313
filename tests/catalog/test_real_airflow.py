"""Holds the catalog against the classes that a real Airflow imports."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from dagfix.catalog import Catalog
from dagfix.catalog.shipped import DATA, VERSIONS, entry_at

pytestmark = pytest.mark.airflow


def shipped_paths(version):
    for file_name in ("core.txt", "standard.txt", "common.txt", "http.txt", "ftp.txt", "smtp.txt"):
        for block in (DATA / file_name).read_text().split("\n\n"):
            module, *lines = block.splitlines()
            paths = (f"{module}.{line.split()[0]}" for line in lines)
            yield from (path for path in paths if entry_at(VERSIONS.index(version), path))


def compared(python, catalog, version, folder):
    """Each operator that both know: its path, its profile and what it really is."""
    profiles = {path: found for path in shipped_paths(version) if (found := catalog.find(path)).is_operator}
    claims = {
        path: {"rendered": sorted(found.rendered_arguments_with(found.required)), "required": sorted(found.required)}
        for path, found in profiles.items()
    }
    question, answer = folder / "question.json", folder / "answer.json"
    question.write_text(json.dumps(claims))
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "AIRFLOW_HOME": str(folder)}
    script = Path(__file__).with_name("describe_classes.py")
    subprocess.run([python, "-B", script, question, answer], env=environment, check=True)
    pairs = [(path, profiles[path], real) for path, real in json.loads(answer.read_text()).items() if real]
    assert len(pairs) > 60
    return pairs


def added_classes(lineage):
    return [name for name in dict.fromkeys(lineage[: lineage.index("BaseOperator")]) if name not in ("ABC", "Generic")]


@pytest.fixture(params=[("airflow2", (2, 11)), ("airflow3", (3, 3))], ids=["airflow2", "airflow3"])
def airflow(request):
    fixture, version = request.param
    return request.getfixturevalue(fixture), version


def test_the_shipped_data_claims_nothing_that_airflow_does_not_do(airflow, tmp_path):
    python, version = airflow
    for path, found, real in compared(python, Catalog(version), version, tmp_path):
        assert found.is_sensor == ("BaseSensorOperator" in real["lineage"]), path
        assert found.template_fields <= set(real["template_fields"]), path
        assert False not in real["renders"].values(), (path, real["renders"])


def test_installed_source_is_read_as_python_reads_it(airflow, tmp_path):
    python, version = airflow
    site_packages = list(Path(python).parents[1].glob("lib/*/site-packages"))
    pairs = compared(python, Catalog(version, site_packages), version, tmp_path)
    for path, found, real in pairs:
        assert found.complete, path
        assert added_classes(found.lineage) == added_classes(real["lineage"]), path
        assert found.template_fields == set(real["template_fields"]), path
        assert set(found.template_ext) == set(real["template_ext"]), path
        assert found.parameters.keys() >= set(real["keywords"]), path
        assert False not in real["renders"].values(), (path, real["renders"])
    assert sum(bool(rendered) for _, _, real in pairs for rendered in real["renders"].values()) > 100
