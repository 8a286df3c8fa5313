"""The lines that need a person are listed, and stay findable after the change is made."""

import ast
import json

from cases import load, write_files
from dagfix.report.findings import as_json
from dagfix.rewrite.engine import passes
from dagfix.rewrite.engine.change import Change, Edit, Review
from dagfix.rewrite.engine.codemod import Codemod
from dagfix.rewrite.engine.outcome import accept_all, accept_safe

FILES = {
    "dags/shop.py": 'import airflow.dag\nOLD = 1\nquery = """\n  select {{ conf }}\n"""\nif query:\n    use(query)\n',
    "dags/load.sql": "select 1\nfrom {{ conf }}\n",
}
LONG = "a task reads its run, " * 5 + "which changes"


def find(project):
    shop, sql = (project.layout.root / name for name in FILES)
    if (start := project.sources[shop].text.find("OLD")) >= 0:
        review = Review(LONG, shop, 7), Review("in a string", shop, 4), Review("in a file", sql, 2)
        yield Change(shop, 2, "old", "Renew", (Edit(shop, start, start + 3, "A = 0\nNEW"),), caveat="x", review=review)


find.__module__ = "codemods.sample"


def run(root, approve):
    return passes.run(load(root), [Codemod(find)], approve)


def test_a_decision_lists_every_line_in_order(tmp_path):
    result = run(write_files(tmp_path, FILES), accept_safe)
    (finding,) = json.loads(as_json(load(tmp_path).layout, result.findings, []))["findings"]
    places = [(review["path"], review["line"]) for review in finding["review"]]
    assert places == [("dags/load.sql", 2), ("dags/shop.py", 4), ("dags/shop.py", 7)]
    assert result.changed == {}


def test_the_lines_stay_findable_after_the_change(tmp_path):
    result = run(write_files(tmp_path, FILES), accept_all)
    ((path, source),) = result.changed.items()
    lines = source.text.split("\n")
    assert ast.dump(ast.parse(source.text)) == ast.dump(ast.parse(FILES["dags/shop.py"].replace("OLD", "A = 0\nNEW")))
    assert max(map(len, lines)) <= 79
    written = [lines[review.line - 1].strip() for review in result.findings[0].review_as_written[1:]]
    assert written == ["select {{ conf }}", "use(query)"]

    path.write_bytes(source.encode())
    again = run(tmp_path, accept_all)
    assert [finding.reason for finding in again.findings] == ["dags/load.sql: in a file", "in a string", LONG]
    assert again.changed == {}
