"""The engine, with codemods written for the purpose, and the real ones at the limits of real use."""

import ast

from cases import files_in, load, rewrite, write_files
from dagfix.rewrite.edit.lines import replace_node
from dagfix.rewrite.engine import passes
from dagfix.rewrite.engine.change import Import
from dagfix.rewrite.engine.codemod import Codemod, change_at
from dagfix.rewrite.engine.outcome import Answer, accept_all
from dagfix_codemods import CODEMODS

HEAD = "from airflow import DAG\n\nDAG('a')\n"
IMPORTS = """from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator
"""
NAMES = [codemod.name for codemod in CODEMODS]


def replacing(old, new, **parts):
    def find(project):
        for module in project.modules.values():
            for node in (*module.nodes(ast.Call), *module.nodes(ast.Name)):
                if ast.unparse(node) == old:
                    needs = tuple(Import(module.path, name) for name in parts.get("needs", ()))
                    yield change_at(node, f"{old} {node.lineno}", old, edits=(replace_node(node, new),), needs=needs)

    find.__module__ = "tests.toy"
    return find


def run(tmp_path, text, finds, approve=accept_all):
    project = load(write_files(tmp_path, {"dags/a.py": HEAD + text}))
    result = passes.run(project, [Codemod(find, feeds_back=True) for find in finds], approve)
    return result, "".join(source.text for source in result.changed.values())


def test_a_codemod_that_feeds_an_earlier_one_makes_it_run_again(tmp_path):
    _, text = run(tmp_path, "a\n", [replacing("b", "c"), replacing("a", "b")])
    assert text == HEAD + "c\n"


def test_a_change_that_would_not_parse_is_left_and_the_others_are_made(tmp_path):
    broken, good = replacing("a", "("), replacing("b", "c")

    def find(project):
        return [*broken(project), *good(project)]

    find.__module__ = "tests.toy"
    result, text = run(tmp_path, "a\nb\n", [find])
    assert text == HEAD + "a\nc\n"
    assert [(finding.outcome, finding.line) for finding in result.findings] == [("left", 4), ("fixed", 5)]


def test_findings_of_later_rounds_have_the_lines_of_the_file_on_disk(tmp_path):
    result, text = run(tmp_path, "a\nx = 1\nb\n", [replacing("a", "os", needs=["os"]), replacing("b", "c")])
    assert text == "import os\n\n" + HEAD + "os\nx = 1\nc\n"
    assert [finding.line for finding in result.findings] == [4, 6]


def test_codemods_that_undo_each_other_come_to_an_end(tmp_path):
    result, _ = run(tmp_path, "a\n", [replacing("a", "b"), replacing("b", "a")])
    assert 0 < len(result.applied) <= 200


def test_a_suppressed_change_is_not_offered_again(tmp_path):
    source = 'a; print("""\n""")\n'
    _, text = run(tmp_path, source, [replacing("a", "b")], lambda proposal: Answer.SUPPRESS)
    assert text == HEAD + 'a; print("""\n""")  # dagfix: ignore[toy]\n'
    assert run(tmp_path, text.removeprefix(HEAD), [replacing("a", "b")])[0].findings == ()


def test_a_chain_of_a_thousand_tasks_in_a_file_of_twenty_thousand_lines(tmp_path):
    count = 1000
    task = '    t{0} = BashOperator(\n  task_id="t{0}",\n  bash_command="echo " + Variable.get("k{0}"),\n)\n'
    tasks = "".join(task.format(number) + "    # step\n" * 16 for number in range(count))
    chain = "    " + " >> ".join(f"t{number}" for number in range(count))
    write_files(tmp_path, {"dags/a.py": f'{IMPORTS}with DAG("a"):\n{tasks}{chain}\n'})
    assert len(rewrite(tmp_path, NAMES).applied) == count
    assert files_in(tmp_path)["dags/a.py"].count("echo {{ var.value.k") == count


def test_a_sum_of_a_thousand_strings(tmp_path):
    command = " + ".join(['"echo "'] * 1000 + ["KEY", '" a"'])
    text = f'{IMPORTS}KEY = Variable.get("k")\nwith DAG("a"):\n    BashOperator(task_id="t", bash_command={command})\n'
    write_files(tmp_path, {"dags/a.py": text})
    assert [finding.outcome for finding in rewrite(tmp_path, NAMES).findings] == ["fixed"]


def test_an_unreadable_file_blocks_the_names_that_it_may_use(tmp_path):
    config = 'from airflow.models import Variable\nA = Variable.get("a")\nB = Variable.get("b")\n'
    old = "from config import A\nprint A\n"
    write_files(tmp_path, {"dags/a.py": HEAD + "import config\n", "dags/config.py": config, "dags/old.py": old})
    outcomes = [(finding.outcome, finding.reason) for finding in rewrite(tmp_path, ["variables"]).findings]
    assert outcomes == [("left", "a file that cannot be read may use it"), ("fixed", None)]
