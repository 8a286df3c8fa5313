"""What helps with the reads that have to stay."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dagfix.analysis.airflow.lookups import Read
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import module_of
from dagfix.rewrite.engine.change import Advice

_MANY = 3
_DEFAULT_TTL, _DEFAULT_INTERVAL = 900, 30


def advice(project: Project, staying: Sequence[Read]) -> Iterator[Advice]:
    variables = [read for read in staying if read.kind == "Variable"]
    keys = Counter(path for path, _ in {(module_of(read.call).path, read.key or read.call) for read in variables})
    crowded = [f"{project.layout.relative(path)}: {count} keys" for path, count in keys.most_common() if count >= _MANY]
    if crowded:
        yield Advice("One JSON Variable in the place of many would make each of these files one read:", tuple(crowded))

    # The project is gone by the time that the count is known.
    text, items = _on_caching(project, staying)

    def with_count(reads: int, about: str = "") -> Advice | None:
        return Advice(f"{about}{reads} reads remain in each parse pass. {text}", items) if reads >= 2 * _MANY else None

    per_pass = sum(project.phases.parsing(read.call).bit_count() for read in staying)
    before = sum(work.own_lookups for work in project.costs.lines.values())
    if counted := with_count(per_pass, "About ") or with_count(before, "Up to "):
        yield replace(counted, when_measured=lambda variables, connections: with_count(variables + connections))


def _on_caching(project: Project, staying: Sequence[Read]) -> tuple[str, tuple[str, ...]]:
    if project.target and not project.at_least((2, 7)):
        return "From Airflow 2.7, `[secrets] use_cache` would spare most of them.", ()
    config, layout = project.workspace.airflow_config, project.layout
    seconds = _number(project, "secrets", "cache_ttl_seconds", _DEFAULT_TTL)
    interval = _number(project, "dag_processor", "min_file_process_interval", _DEFAULT_INTERVAL)
    saving = (
        f"the DAG processor asks for each key once in {seconds:g} s, not at every read and every {interval:g} s,"
        " so a changed value takes that long to show."
    )
    items = list(_limits(project, staying))
    option = config.get("secrets", "use_cache")
    if option and option.switch:
        where = f"{layout.relative(option.path)}:{option.line}"
        return f"{where} turns `[secrets] use_cache` on: {saving}", tuple(items)
    places = [f"{layout.relative(one.path)}:{one.line}" for one in config.all("secrets", "use_cache")]
    others = (one for name in ("executor", "load_examples", "dags_folder") for one in config.all("core", name))
    beside = next((f"beside {layout.relative(one.path)}:{one.line}" for one in others), "where Airflow is deployed")
    step = f"Turn it on at {', '.join(places)}" if places else f"Set AIRFLOW__SECRETS__USE_CACHE=True {beside}"
    spared = f", which spares at least {1 - interval / seconds:.0%} of them" if seconds > interval else ""
    return f"With `[secrets] use_cache = True`{spared}, {saving}", (step, *items)


def _limits(project: Project, staying: Sequence[Read]) -> Iterator[str]:
    yield "Each task parses its file again, without the cache"
    with_default = sum(read.default is not None for read in staying)
    if with_default and (project.target is None or project.at_least((3, 0))):
        yield f"Airflow 3 caches only keys that are set; {with_default} of the reads have a default, and may not be"


def _number(project: Project, section: str, name: str, default: float) -> float:
    option = project.workspace.airflow_config.get(section, name)
    return (option and option.number) or default
