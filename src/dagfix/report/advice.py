"""Advice that a run's own figures support. None is given without them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from dagfix.evidence.results import Conditions, Parse
from dagfix.report.figures import hours
from dagfix.report.run import Run
from dagfix.rewrite.engine.change import Advice
from dagfix.words import counted, duration

# Airflow's default for `parsing_processes`.
_PARSERS = 2
_RELAXED_INTERVAL = 120
_DEFAULT_LIST_INTERVAL = 300
_QUICK_LIST_INTERVAL = 60


def advice(run: Run) -> list[Advice]:
    found = run.advice
    loaded = {path: _with_fixed(run, parse) for path, parse in run.parses.items() if not parse.failure}
    if run.conditions:
        is_whole = len(loaded) == len(run.parses) and all(map(run.layout.in_scope, run.layout.dag_folders))
        found += _near_timeout(run.conditions, loaded)
        found += _intervals(run.conditions, loaded, is_whole)
        found += _idle(loaded)
    return found


def _with_fixed(run: Run, parse: Parse) -> Parse:
    warm = parse.warm and replace(parse.warm, seconds=run.with_fixed(parse.warm.seconds) or 0)
    return replace(parse, warm=warm, cpu_seconds=run.with_fixed(parse.cpu_seconds))


def _near_timeout(conditions: Conditions, parses: Mapping[str, Parse]) -> Iterator[Advice]:
    limit = conditions.import_timeout
    longest = {path: max(_seconds(parse), parse.cold_seconds or 0) for path, parse in parses.items()}
    near = sorted((path for path in longest if 0 < limit.seconds / 2 <= longest[path]), key=lambda path: -longest[path])
    if near:
        yield Advice(
            f"Speed up {counted(len(near), 'file')} near the import timeout. On a busy machine they may pass the "
            f"{limit.seconds:g} s of {limit.option}, and their DAGs then fail to import.",
            tuple(f"{path}: {duration(longest[path])}" for path in near),
        )


def _intervals(conditions: Conditions, parses: Mapping[str, Parse], is_whole: bool) -> Iterator[Advice]:
    """Some of the files can show that the processor is busy; only all of them can show that it is not."""
    one_pass = sum(map(_seconds, parses.values())) / _PARSERS
    cpu_hours = conditions.cpu_hours_per_day(sum(parse.cpu_seconds or 0 for parse in parses.values()))
    parsing, listing = conditions.parse_interval, conditions.list_interval
    shared = f"With Airflow's default of {_PARSERS} parsing processes, a pass takes about {duration(one_pass)}"
    if one_pass > parsing.seconds:
        yield Advice(
            f"Raise {parsing.option} or parsing_processes. {shared}, which is more than the "
            f"{parsing.seconds:g} s between passes, so the DAG processor never rests."
        )
    elif cpu_hours >= 1 and parsing.seconds < _RELAXED_INTERVAL:
        relaxed = cpu_hours * max(parsing.seconds, 1) / _RELAXED_INTERVAL
        yield Advice(
            f"Raise {parsing.option} from {parsing.seconds:g} to {_RELAXED_INTERVAL}. That cuts the processor's CPU "
            f"from {hours(cpu_hours)} to {hours(relaxed)} a day, and an edit may take that much longer to show."
        )
    if listing.seconds < min(one_pass, _DEFAULT_LIST_INTERVAL):
        yield Advice(
            f"Raise {listing.option} from {listing.seconds:g}. {shared}, so the folder is listed again before its "
            "files have been parsed."
        )
    elif is_whole and 0 < one_pass < _QUICK_LIST_INTERVAL / 10 and listing.seconds >= _DEFAULT_LIST_INTERVAL:
        yield Advice(
            f"Lower {listing.option} to {_QUICK_LIST_INTERVAL} if new files show too slowly. They wait up to "
            f"{listing.seconds:g} s to be noticed, and the processor has time to spare. {shared}."
        )


def _idle(parses: Mapping[str, Parse]) -> Iterator[Advice]:
    by_time = sorted(parses, key=lambda path: -_seconds(parses[path]))
    if empty := [path for path in by_time if not parses[path].dags]:
        yield Advice(
            f"List {counted(len(empty), 'file')} without a DAG in .airflowignore. {_cost(parses, empty)}"
            "Check first that none builds DAGs only in production.",
            tuple(empty),
        )
    dags = [(path, dag) for path in by_time for dag in parses[path].dags]
    if ended := [f"{dag.dag_id} ({path}) ended on {dag.ended}" for path, dag in dags if dag.ended]:
        finished = [path for path in by_time if parses[path].dags and all(dag.ended for dag in parses[path].dags)]
        yield Advice(
            f"Retire {counted(len(ended), 'DAG')} past the end date. Airflow still parses what it no longer schedules. "
            f"{_cost(parses, finished)}".rstrip(),
            tuple(ended),
        )
    if paused := [f"{dag.dag_id} ({path})" for path, dag in dags if dag.paused_on_creation]:
        yield Advice(
            f"Review {counted(len(paused), 'DAG')} paused on creation. A paused DAG is parsed as often as any other, "
            "so remove any that nobody has switched on.",
            tuple(paused),
        )


def _cost(parses: Mapping[str, Parse], paths: list[str]) -> str:
    part, whole = sum(_seconds(parses[path]) for path in paths), sum(map(_seconds, parses.values()))
    return f"That saves {duration(part)} a pass, or {part / whole:.0%}. " if part else ""


def _seconds(parse: Parse) -> float:
    return parse.warm.seconds if parse.warm else 0.0
