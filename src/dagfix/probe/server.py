"""Imports Airflow once, and answers requests: one line of JSON each way.

This process runs none of the user's code. It forks a *parent* for each version of the project, which prepares
itself as Airflow's DAG processor or a worker would. A parent forks once for each file that it loads or times.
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

from . import airflow_api, jail, loading, lookups, placeholders, scratch, timing
from .forks import Channel, Fork, Message, end_children

_DONE = b"{}"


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
    try:
        airflow_api.start()
        lookups.install(setup["variables"], setup["connections"])
    except Exception as error:
        channel.send({"error": traceback.format_exception_only(type(error), error)[-1].strip()})
        return
    channel.send({})
    jail.adopt_orphans()
    try:
        _serve_parents(channel, setup)
    finally:
        end_children()
        os._exit(0)


def _serve_parents(channel: Channel, setup: Message) -> None:
    """A request with "prepare" starts its parent afresh. A parent that has died or hangs answers "lost"."""
    parents: dict[str, Fork] = {}
    for line in iter(channel.receive_line, None):
        request = json.loads(line)
        name = request["parent"]
        if "prepare" in request:
            if name in parents:
                parents[name].end()
            parents[name] = Fork(lambda inner: _serve_files(inner, setup), channel)
        answer = None
        with contextlib.suppress(BrokenPipeError):
            parents[name].channel.send_line(line)
            answer = parents[name].receive_line(time.monotonic() + max(3 * setup["seconds"], 30))
        if answer is None:
            parents.pop(name).end()
        channel.send_line(answer or b'[{"lost": true}]')


def _serve_files(channel: Channel, setup: Message) -> None:
    jail.adopt_orphans()
    for line in iter(channel.receive_line, None):
        request = json.loads(line)
        if "prepare" in request:
            channel.send_line(json.dumps([_prepare(setup["root"], **request["prepare"])]).encode())
        else:
            channel.send_line(b"[" + b",".join(_run(request, channel, setup)) + b"]")


def _prepare(root: str, import_roots: list[str], dag_folders: list[str], plugins: bool, warm: bool) -> Message:
    os.chdir(root)
    sys.path.extend(path for path in import_roots if path not in sys.path)
    importlib.invalidate_caches()
    airflow_api.load_provider_settings()
    if plugins:
        airflow_api.load_plugins()
    else:
        airflow_api.leave_plugins_out()
    files = [file for folder in dag_folders for file in airflow_api.parsed_files(folder)]
    if warm:
        airflow_api.pre_import(files)
    airflow_api.settle()
    return {"files": [os.path.relpath(file, root) for file in files], "asked": lookups.asked}


def _run(request: Message, channel: Channel, setup: Message) -> list[bytes]:
    """The child's messages, unread: reading them would make each parent's heap differ."""
    forked_at = time.monotonic()
    child = Fork(lambda inner: _work(request, inner, setup, forked_at), channel)
    deadline = forked_at + setup["seconds"]
    lines = []
    try:
        for line in iter(lambda: child.receive_line(deadline), None):
            lines.append(line)
            if line == _DONE:
                break
        late = lines[-1:] != [_DONE] and time.monotonic() > deadline
        if late:
            child.signal(signal.SIGUSR1)
            lines.append(child.receive_line(time.monotonic() + 1) or _DONE)
    finally:
        child.end()
        end_children()
    return [*lines, json.dumps({"late": late, "status": child.status}).encode()]


def _work(request: Message, channel: Channel, setup: Message, forked_at: float) -> None:
    def say_where(_signal: int, frame: FrameType | None) -> None:
        channel.send({"stuck_at": scratch.site_of(frame)})

    signal.signal(signal.SIGUSR1, say_where)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (setup["megabytes"] << 20,) * 2)
    gc.enable()
    lookups.asked.clear()
    lookups.as_if_set.update(request.get("as_if_set", ()))
    placeholders.guesses.update(request["guesses"])
    try:
        if request["job"] == "load":
            loading.load(request, channel)
        else:
            channel.send(timing.time_parse(request["file"], forked_at, as_worker=request["job"] == "cold"))
    except Exception as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        channel.send({"fault": f"{type(error).__name__} at {os.path.basename(last.filename)}:{last.lineno}"})
    channel.send_line(_DONE)
