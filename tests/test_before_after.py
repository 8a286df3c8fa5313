"""Every case gives its after/ folder, and does no damage. UPDATE_CASES=1 writes what is expected anew."""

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
    still_open = "".join(
        f"{each.path.relative_to(tmp_path)}:{each.line}: {each.outcome}: {each.reason}\n"
        for each in result.findings
        if each.outcome != "fixed"
    )
    if os.environ.get("UPDATE_CASES"):
        case.open_findings.unlink(missing_ok=True)
        if still_open:
            case.open_findings.write_text(still_open)
        shutil.rmtree(case.folder / "after", ignore_errors=True)
        if after != before:
            shutil.copytree(tmp_path, case.folder / "after")

    assert after == files_in(case.expected)
    assert damage(before, after) == []
    assert still_open == (case.open_findings.read_text() if case.open_findings.exists() else "")
    assert case.rewrite(tmp_path).changed == {}, "a second run changes nothing"
