"""What the cases in before_after/variables do not show: projects of many files, and the cure that is named."""

import pytest

from cases import rewrite, write_files

SETTINGS = "from airflow.models import Variable\n\nOWNER = Variable.get('owner')\nTAG = 'shop'\n"
NEEDS_IT = "from airflow import DAG\nfrom settings import OWNER\n\ndag = DAG('d', tags=[OWNER])\n"
SPARED = "from airflow import DAG\nfrom settings import TAG\n\ndag = DAG('d', tags=[TAG])\n"
POD = """
from airflow import DAG
from airflow.models import Variable
from airflow.providers.cncf.kubernetes.operators.kubernetes_pod import KubernetesPodOperator

with DAG("d"):
    KubernetesPodOperator(task_id="t", env_vars={"URL": "https://" + Variable.get("host")})
"""


@pytest.mark.parametrize(
    ("needing", "spared", "caveat"),
    [(10, 1, None), (12, 3, None), (12, 2, "it edits 12 files that gain nothing, to spare 2 DAG files")],
)
def test_many_edits_for_a_small_gain_need_a_decision(tmp_path, needing, spared, caveat):
    dags = {f"dags/d{number}.py": text for number, text in enumerate([NEEDS_IT] * needing + [SPARED] * spared)}
    write_files(tmp_path, {"dags/settings.py": SETTINGS, **dags})
    [finding] = [found for found in rewrite(tmp_path, ["variables"]).findings if found.change]
    assert (finding.change.caveat, finding.applied) == (caveat, caveat is None)


def test_a_field_that_only_some_versions_render_asks_for_the_version(tmp_path):
    write_files(tmp_path, {"dags/d.py": POD})
    [left] = rewrite(tmp_path, ["variables"], target=None).findings
    assert left.reason == "only some versions of the operator render it"
    assert "--target-version" in left.detail
    assert [finding.outcome for finding in rewrite(tmp_path, ["variables"], target=(2, 7)).findings] == ["fixed"]
