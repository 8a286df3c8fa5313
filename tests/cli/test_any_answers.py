"""Whatever is answered at the prompt, the code is valid, with no new unused import or undefined name."""

import random

import pytest

from cases import CASES, files_in, load
from dagfix.rewrite.engine import passes
from dagfix.rewrite.engine.outcome import Answer
from dagfix_codemods import CODEMODS
from damage import damage

SEEDS = range(6)


@pytest.mark.parametrize("case", [case for case in CASES if case.expected.name == "after"], ids=str)
def test_any_mix_of_answers(case, tmp_path):
    before = files_in(case.copy_to(tmp_path))
    project = load(tmp_path, case.target)
    for seed in SEEDS:
        dice = random.Random(f"{case} {seed}")

        def answer(proposal, dice=dice):
            assert any(old.text != new.text for old, new in proposal.preview()), "a question shows a diff"
            return dice.choice([Answer.ACCEPT, *Answer])

        changed = passes.run(project, CODEMODS, answer).changed
        after = before | {project.layout.relative(path): source.encode().decode() for path, source in changed.items()}
        assert damage(before, after) == [], f"seed {seed}"
