"""Loads one file, and says what it used and why it failed."""

from __future__ import annotations

import dis
import os
import sys
import traceback
from typing import Any, Iterator

from . import airflow_api, chance, clock, lookups, placeholders, profiling, scratch
from .constants import Constants
from .describe import describe, facts, groups_around
from .forks import Channel, Message
from .names import check_names

_ABOUT_A_NAME = (ImportError, ModuleNotFoundError, NameError)
_NETWORK_EVENTS = {"socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto", "socket.sendmsg"}


def load(request: Message, channel: Channel) -> None:
    """Answers in stages, so that what is known is not lost if a later stage hangs."""
    clock.freeze(request["now"], {tuple(site) for site in request.get("later_at", ())})
    chance.watch_draws()
    lookups.begin_load(blind=request.get("blind", False))
    watch, constants, preloaded = _Watch(channel), Constants(), list(scratch.loaded_modules())
    bag, failure = _parse(request["file"])
    watch.for_network = False
    dags = [] if failure else airflow_api.top_level_dags(bag)
    loaded = {
        "failure": failure,
        "asked": lookups.asked,
        "placeholders": list(dict.fromkeys(reversed(placeholders.made))),
        "unset": lookups.unset,
        "preloaded": preloaded,
        "chance": [[*site, kind] for site, kind in chance.sites.items()],
        "dags": [facts(dag) for dag in dags],
    }

    def so_far() -> Message:
        names = [
            *_ids_in(dags),
            *(key for _, key, _ in lookups.asked),
            *(key for _, key, _ in placeholders.read.values()),
        ]
        return {
            "files": watch.files(),
            "settings": placeholders.read,
            "own_names": sorted(set(names)),
            "source_texts": sorted({name for name in names if name in constants}),
        }

    channel.send({"loaded": loaded, "profile": profiling.report(), **so_far()})
    if request["describe"] and not failure:
        channel.send(
            {
                "description": describe(dags, request.get("across_versions", False)),
                "all_asked": lookups.asked,
                **so_far(),
            }
        )
        if not request.get("blind") and "later_at" not in request:
            channel.send({"names": check_names(request["known_imports"]), "files": watch.files()})


def _ids_in(dags: list[Any]) -> Iterator[str]:
    for dag in dags:
        yield dag.dag_id
        for task in dag.tasks:
            yield task.task_id
            yield from (group.group_id for group in groups_around(task))
            yield from _ids_in(list(filter(None, [airflow_api.subdag_of(task)])))


class _Watch:
    """Hears of every file opened and every attempt on the network."""

    def __init__(self, channel: Channel) -> None:
        self.for_network = True
        self._channel = channel
        self._opened: set[str] = set()
        self._attempts: dict[scratch.Site, str] = {}
        sys.addaudithook(self._hear)

    def files(self) -> list[str]:
        opened = {scratch.relative(path) for path in list(self._opened) if os.path.isfile(path)}
        return sorted({path for path in opened if path and "__pycache__" not in path} | {*scratch.loaded_modules()})

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], (str, os.PathLike)):
            self._opened.add(os.path.abspath(os.fsdecode(arguments[0])))
        elif event in _NETWORK_EVENTS and self.for_network and arguments[0] != os.uname().nodename:
            site = scratch.site_of(sys._getframe())
            if site and site not in self._attempts:
                self._attempts[site] = event
                self._channel.send({"network": [[call, site] for site, call in self._attempts.items()]})


def _parse(file: str) -> tuple[Any, Message | None]:
    caught: list[Any] = []
    format_exc = traceback.format_exc

    def keep_exception(*args: Any, **kwargs: Any) -> str:
        caught.append(sys.exc_info()[1])
        return format_exc(*args, **kwargs)

    traceback.format_exc = keep_exception  # a DagBag keeps only the text
    try:
        with profiling.recording():
            bag = airflow_api.load(file)
        if not bag.import_errors:
            airflow_api.serialize(file, bag)
            return bag, None
    except BaseException as error:
        return None, _failure(error)
    text = str(next(iter(bag.import_errors.values())))
    if caught and text.startswith("Traceback"):
        return None, _failure(caught[-1])
    kind, _, message = text.partition(": ")
    return None, {"kinds": [kind], "message": message} if kind.isidentifier() else {"kinds": ["Error"], "message": text}


def _quotes_the_source(error: BaseException) -> bool:
    """Whether Python wrote the message, about a file or about a name that a file spells out."""
    if isinstance(error, SyntaxError):
        return os.path.isfile(error.filename or "")
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last is None or not os.path.isfile(last.tb_frame.f_code.co_filename):
        return False
    step = dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]]
    return step in ("IMPORT_NAME", "IMPORT_FROM", "LOAD_NAME", "LOAD_GLOBAL") and type(error) in _ABOUT_A_NAME


def _failure(error: BaseException) -> Message:
    stack = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    frames = [(code.co_filename, line) for code, line in stack]
    modules = [code.co_filename for code, _ in stack if code.co_name == "<module>"]
    message = str(error)
    if isinstance(error, SyntaxError) and error.filename:
        frames.append((error.filename, error.lineno or 1))
        message = error.msg
    sites = [(scratch.relative(path), line) for path, line in frames if scratch.relative(path)]
    return {
        "kinds": [kind.__name__ for kind in type(error).__mro__],
        "message": message,
        "quotes_the_source": _quotes_the_source(error),
        "site": sites[-1] if sites else None,
        "in_a_package": bool(sites and modules) and "site-packages" in modules[-1],
        "module": error.name if isinstance(error, ImportError) else None,
    }
