"""Lays out a task graph from left to right, with a box around each SubDAG or TaskGroup."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from dagfix.evidence.results import GraphNode, TaskGraph

_LETTER, _LONGEST_LABEL = 7, 28
_HEIGHT, _HEADER, _PADDING = 28, 26, 10
_COLUMN_GAP, _ROW_GAP = 36, 10


@dataclass(eq=False)
class Box:
    name: str
    label: str
    task: GraphNode | None = None
    children: list["Box"] = field(default_factory=list)
    x: float = 0
    y: float = 0
    width: float = 0
    height: float = 0

    @property
    def kind(self) -> str:
        if self.children:
            return "subdag" if self.task else "group"
        return "added" if self.task and self.task.added else "task"

    def walk(self) -> Iterator["Box"]:
        """What is inside it, containers before their content."""
        for child in self.children:
            yield child
            yield from child.walk()


@dataclass(frozen=True)
class Drawing:
    width: float
    height: float
    boxes: list[Box]
    curves: list[str]
    """SVG paths."""


def draw(graph: TaskGraph) -> Drawing:
    root, boxes = _nest(graph)
    edges = [(boxes[start], boxes[end]) for start, end in graph.edges if start in boxes and end in boxes]
    _arrange(root, edges, top=_PADDING)
    for box in (root, *root.walk()):
        for child in box.children:
            child.x += box.x
            child.y += box.y
    return Drawing(root.width, root.height, list(root.walk()), [_curve(*edge) for edge in edges])


def _nest(graph: TaskGraph) -> tuple[Box, dict[str, Box]]:
    root = Box("", "")
    tasks = {node.task_id: Box(node.task_id, _label(node.task_id, node.group), node) for node in graph.nodes}
    containers = {"": root, **tasks}  # a SubDAG's operator holds its tasks

    def container(name: str) -> Box:
        if name not in containers:
            outer = name.rpartition(".")[0]
            containers[name] = Box(name, _label(name, outer))
            container(outer).children.append(containers[name])
        return containers[name]

    for node in graph.nodes:
        container(node.group or "").children.append(tasks[node.task_id])
    return root, tasks


def _label(name: str, group: str | None) -> str:
    short = name.removeprefix(f"{group}.")
    return short if len(short) <= _LONGEST_LABEL else f"{short[: _LONGEST_LABEL - 13]}…{short[-12:]}"


def _arrange(box: Box, edges: list[tuple[Box, Box]], top: float = _HEADER) -> None:
    """Sizes the box, and places its children relative to it."""
    box.width, box.height = len(box.label) * _LETTER + 2 * _PADDING, _HEIGHT
    if not box.children:
        return
    for child in box.children:
        _arrange(child, edges)
    columns = _columns(box, edges)
    heights = [sum(child.height + _ROW_GAP for child in column) - _ROW_GAP for column in columns]
    x: float = _PADDING
    for column, height in zip(columns, heights, strict=True):
        y = top + (max(heights) - height) / 2
        for child in column:
            child.x, child.y = x, y
            y += child.height + _ROW_GAP
        x += max(child.width for child in column) + _COLUMN_GAP
    box.width, box.height = max(box.width, x - _COLUMN_GAP + _PADDING), top + max(heights) + _PADDING


def _columns(box: Box, edges: list[tuple[Box, Box]]) -> list[list[Box]]:
    """Each child stands to the right of all that it waits for, and near them."""
    holder = {inner: child for child in box.children for inner in (child, *child.walk())}
    upstream = defaultdict(set)
    for start, end in edges:
        if start in holder and end in holder and holder[start] is not holder[end]:
            upstream[holder[end]].add(holder[start])
    columns: list[list[Box]] = []
    heights: dict[Box, float] = {}
    while waiting := [child for child in box.children if child not in heights]:
        # Two groups can wait for each other's tasks.
        ready = [child for child in waiting if upstream[child] <= heights.keys()] or waiting[:1]
        ready.sort(key=lambda child: sum(heights.get(up, 0) for up in upstream[child]) / (len(upstream[child]) or 1))
        heights |= {child: row - len(ready) / 2 for row, child in enumerate(ready)}
        columns.append(ready)
    return columns


def _curve(start: Box, end: Box) -> str:
    x1, y1, x2, y2 = start.x + start.width, start.y + start.height / 2, end.x, end.y + end.height / 2
    bend = min(max(x2 - x1, 0) / 2, 40) or _COLUMN_GAP
    return f"M{x1:g} {y1:g}C{x1 + bend:g} {y1:g} {x2 - bend:g} {y2:g} {x2:g} {y2:g}"
