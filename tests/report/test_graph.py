import random
from itertools import combinations

import pytest

from dagfix.evidence.results import GraphNode, TaskGraph
from dagfix.report.graph import draw


def overlap(one, other):
    across = one.x < other.x + other.width and other.x < one.x + one.width
    return across and one.y < other.y + other.height and other.y < one.y + one.height


@pytest.mark.parametrize("seed", range(10))
def test_boxes_nest_and_never_overlap(seed):
    chance = random.Random(seed)
    groups = [chance.choice([None, "a", "b", "a.inner", "c.only.deep"]) for _ in range(25)]
    nodes = tuple(GraphNode(f"{group}.t{number}", "Bash", group) for number, group in enumerate(groups))
    edges = tuple((one.task_id, other.task_id) for one, other in combinations(nodes, 2) if chance.random() < 0.1)
    drawing = draw(TaskGraph(nodes, edges))

    assert {box.task for box in drawing.boxes} >= set(nodes)
    assert len(drawing.curves) == len(edges)
    for one, other in combinations(drawing.boxes, 2):
        assert overlap(one, other) == (other in one.walk())
    assert all(box.x + box.width <= drawing.width and box.y + box.height <= drawing.height for box in drawing.boxes)


def test_a_task_stands_to_the_right_of_what_it_waits_for():
    nodes = tuple(GraphNode(name, "Bash") for name in "cba")
    boxes = draw(TaskGraph(nodes, (("a", "b"), ("b", "c"), ("a", "c")))).boxes
    assert [box.name for box in sorted(boxes, key=lambda box: box.x)] == ["a", "b", "c"]
