"""Every case gives its after/ folder, and does no damage. UPDATE_CASES=1 writes the after/ folders anew."""

import os
import shutil

import pytest

from cases import CASES, files_in
from damage import damage


@pytest.mark.parametrize("case", CASES, ids=str)
def test_case(case, tmp_path):
    before = files_in(case.copy_to(tmp_path))
    result = case.rewrite(tmp_path)
    after = files_in(tmp_path)
    if os.environ.get("UPDATE_CASES"):
        shutil.rmtree(case.folder / "after", ignore_errors=True)
        if after != before:
            shutil.copytree(tmp_path, case.folder / "after")

    assert after == files_in(case.expected)
    assert damage(before, after) == []
    for key, outcome in (("left", "left"), ("decisions", "decision")):
        reasons = [finding.reason for finding in result.findings if finding.outcome == outcome]
        expected = case.options.get(key, [])
        assert [reason for reason in reasons if not any(part in reason for part in expected)] == []
        assert [part for part in expected if not any(part in reason for reason in reasons)] == []
    assert case.rewrite(tmp_path).changed == {}, "a second run changes nothing"
