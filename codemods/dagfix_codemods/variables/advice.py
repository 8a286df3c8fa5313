"""What helps with the reads that have to stay."""

from collections import Counter
from collections.abc import Iterator, Sequence

from dagfix.analysis.airflow.lookups import Read
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import module_of
from dagfix.rewrite.engine.change import Advice

_MANY = 3


def advice(project: Project, staying: Sequence[Read]) -> Iterator[Advice]:
    variables = [read for read in staying if read.kind == "Variable"]
    keys = Counter(path for path, _ in {(module_of(read.call).path, read.key or read.call) for read in variables})
    crowded = [f"{project.layout.relative(path)}: {count} keys" for path, count in keys.most_common() if count >= _MANY]
    if crowded:
        yield Advice("One JSON Variable in the place of many would make each of these files one read:", tuple(crowded))
    per_pass = sum(project.phases.parsing(read.call).bit_count() for read in staying)
    if per_pass >= 2 * _MANY and (project.target is None or project.at_least((2, 7))):
        yield Advice(
            f"About {per_pass} reads remain in each parse pass. With `[secrets] use_cache = True`, the DAG processor"
            " keeps Variables for 15 minutes, so a change to one takes that long to show."
        )
