"""Imports Airflow once, and answers requests: one line of JSON each way.

This process runs none of the user's code. It forks a *parent* for each version of the project, which prepares
itself as Airflow's DAG processor or a worker would. A parent forks a *lane* for each core in use, and a
lane forks once for each file that it loads or times.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import os
import resource
import signal
import sys
import time
import traceback
from types import FrameType

from . import airflow_api, jail, loading, lookups, paths, placeholders, profiling, real_processor, scratch, timing
from .database import Database
from .forks import Channel, Fork, Message, end_children
from .inputs import Inputs
from .relay import Relay, answer

_DONE = b"{}"
# The time limit is for the file's own code. To render the fields of a hundred DAGs takes longer than to build them.
_WITH_DESCRIPTION = 4


def main() -> None:
    channel = Channel(os.dup(0), os.dup(1))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    setup = json.loads(channel.receive_line() or b"")
    isolation = jail.close_network() if setup["close_network"] else None
    reachable = jail.can_reach(setup["port"])
    channel.send({"isolation": isolation, "reachable": reachable, "confined": jail.confine_writes(setup["writable"])})
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    scratch.enter(setup["root"], setup["originals"], setup["bytecode"])
    paths.redirect(setup["mounts"], setup["scratch"])
    os.environ.update(setup["environment"])
    try:
        airflow_api.start()
        lookups.install(setup["variables"], setup["connections"], setup["environment"])
    except Exception as error:
        channel.send({"error": traceback.format_exception_only(type(error), error)[-1].strip()})
        return
    channel.send({})
    jail.adopt_orphans()
    database = Database()
    try:
        Relay(channel, "parent", lambda inner: _be_parent(inner, setup, database), _patience(setup) + 5).run()
    finally:
        end_children()
        os._exit(0)


def _patience(setup: Message) -> float:
    return float(max((_WITH_DESCRIPTION + 1) * setup["seconds"], 180))


def _be_parent(channel: Channel, setup: Message, database: Database) -> None:
    """A request with "prepare" starts a parent afresh, so any other that comes first was meant for a lost one."""
    request = json.loads(channel.receive_line() or b"")
    answer(channel, request["id"], [json.dumps(_prepare(setup["root"], **request["prepare"])).encode()])
    airflow_api.settle()
    Relay(channel, "lane", lambda inner: _be_lane(inner, setup, database), _patience(setup)).run()


def _be_lane(channel: Channel, setup: Message, database: Database) -> None:
    jail.adopt_orphans()
    database.keep_apart()
    for line in iter(channel.receive_line, None):
        request = json.loads(line)
        database.restore()
        answer(channel, request["id"], _run(request, channel, setup))


def _prepare(
    root: str, import_roots: list[str], dag_folders: list[str], plugins: bool, warm: bool, blind: bool
) -> Message:
    if blind:
        lookups.begin_load(blind=True)
    sys.argv[:] = ["airflow", *airflow_api.command(warm)]  # a plugin may ask which process it is in
    os.chdir(root)
    sys.path.extend(path for path in import_roots if path not in sys.path)
    importlib.invalidate_caches()
    airflow_api.load_provider_settings()
    built_in = sorted(sys.modules)
    with profiling.recording():
        if plugins:
            airflow_api.load_plugins()
        else:
            airflow_api.leave_plugins_out()
    of_plugins = profiling.report()
    files = [file for folder in dag_folders for file in airflow_api.parsed_files(folder)]
    with profiling.recording():
        pre_imports = airflow_api.pre_import(files) if warm else {}
    return {
        "files": [os.path.relpath(file, root) for file in files],
        "asked": lookups.asked,
        "built_in": built_in,
        "plugins_profile": of_plugins,
        "pre_imports": {os.path.relpath(file, root): modules for file, modules in pre_imports.items()},
        "pre_imports_profile": profiling.report(),
    }


def _run(request: Message, channel: Channel, setup: Message) -> list[bytes]:
    """The child's messages, unread: reading them would make each parent's heap differ."""
    forked_at = time.monotonic()
    child = Fork(lambda inner: _work(request, inner, setup, forked_at), channel)
    deadline = forked_at + setup["seconds"]
    lines = []
    try:
        while line := child.receive_line(deadline):
            lines.append(line)
            if line.startswith(b'{"loaded"'):
                deadline = forked_at + _WITH_DESCRIPTION * setup["seconds"]
            if line == _DONE:
                break
        late = lines[-1:] != [_DONE] and time.monotonic() > deadline
        if late:
            child.signal(signal.SIGUSR1)
            lines.append(child.receive_line(time.monotonic() + 3) or _DONE)
    finally:
        child.end()
        end_children()
    return [*lines, json.dumps({"late": late, "status": child.status}).encode()]


def _work(request: Message, channel: Channel, setup: Message, forked_at: float) -> None:
    def say_where(_signal: int, frame: FrameType | None) -> None:
        channel.send({"stuck_at": scratch.site_of(frame), "profile": profiling.report()})

    signal.signal(signal.SIGUSR1, say_where)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (setup["megabytes"] << 20,) * 2)
    gc.enable()
    lookups.asked.clear()
    placeholders.read.clear()
    lookups.as_if_set.update(request.get("as_if_set", ()))
    placeholders.guesses.update(request["guesses"])
    os.chdir(request["guesses"].get(placeholders.WORKING_FOLDER, "."))
    try:
        if request["job"] == "load":
            inputs = Inputs()
            loading.load(request, channel)
            channel.send({"inputs": inputs.paths()})
        elif request["job"] == "real processor":
            real_processor.time_empty_dag(request["file"], request["samples"], channel)
        else:
            channel.send(timing.time_parse(request["file"], forked_at, request.get("for_dag")))
    except Exception as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        channel.send({"fault": f"{type(error).__name__} at {os.path.basename(last.filename)}:{last.lineno}"})
    channel.send_line(_DONE)
