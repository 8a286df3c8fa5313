"""Reads the probe's recording of one parse."""

import ast
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from dagfix.analysis.costs import Function, Key, Line, ParseCosts, Work
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.evidence.sandbox.process import Message

Place = list[Any]
"""File, line, and the name and first line of the function."""


def parse_costs(recording: Message, project: Project, dags: int = 0, is_whole: bool = True) -> ParseCosts:
    def line(place: Place) -> Line:
        return Line(project.layout.root / place[0], place[1])

    def function(place: Place) -> Function:
        path, name, first_line = line(place).path, str(place[2]), place[3]
        module = project.modules.get(path)
        return Function(path, module.fact(_full_names).get((name, first_line), name) if module else name)

    functions = _work_by(function, recording)
    for _, callee, count in recording["calls"]:
        if callee:
            functions[function(callee)] += Work(calls=count)
    return ParseCosts(
        {sys.intern(name): sys.intern(by) if isinstance(by, str) else line(by) for name, _, by in recording["modules"]},
        {line(by): frozenset(modules) for by, modules in recording["imports"] if not isinstance(by, str)},
        work_by_line(recording, project.layout.root),
        dict(functions),
        recording["seconds"],
        dags,
        is_whole,
    )


def work_by_line(recording: Message, root: Path = Path()) -> dict[Line, Work]:
    def line(place: Place) -> Line:
        return Line(root / place[0], place[1])

    lines = _work_by(line, recording)
    runs: Counter[Line] = Counter()
    function_calls: Counter[tuple[object, ...]] = Counter()
    for caller, callee, count in recording["calls"]:
        if caller:
            runs[line(caller)] = max(runs[line(caller)], count)
        if callee:
            function_calls[callee[0], callee[2], callee[3]] += count
    for (place, *_), _ in recording["work"]:
        runs.setdefault(line(place), function_calls[place[0], place[2], place[3]])
    for each, count in runs.items():
        lines[each] += Work(calls=count)
    return dict(lines)


def _work_by(key: Callable[[Place], Key], recording: Message) -> defaultdict[Key, Work]:
    found: defaultdict[Key, Work] = defaultdict(Work)
    for stack, amounts in recording["work"]:
        work = Work(**amounts)
        for each in set(map(key, stack)):  # a recursive call is on the stack more than once
            found[each] += work
        found[key(stack[0])] += Work(own_lookups=work.lookups)
    return found


def _full_names(module: Module) -> dict[tuple[str, int], str]:
    """By name and first line, which is all that a code object has before Python 3.11."""

    def definitions(node: ast.AST, prefix: str) -> Iterator[tuple[tuple[str, int], str]]:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                yield (child.name, min(each.lineno for each in (child, *child.decorator_list))), prefix + child.name
                yield from definitions(child, f"{prefix}{child.name}.")
            elif not isinstance(child, ast.expr):
                yield from definitions(child, prefix)

    return dict(definitions(module.tree, ""))
