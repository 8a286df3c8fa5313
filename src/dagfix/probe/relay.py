"""Passes requests on to child processes, which may all be at work at once, and passes their answers back.

An answer is its request's "id", a space, and a list of stages.
"""

from __future__ import annotations

import contextlib
import json
import time
from typing import Callable

from .forks import Channel, Fork, Message, wait_for_any


def answer(channel: Channel, request_id: int, stages: list[bytes]) -> None:
    channel.send_line(b"%d [%s]" % (request_id, b",".join(stages)))


class Relay:
    """A request goes to the child that its `key` names, which is forked to run `work` when first needed."""

    def __init__(self, upstream: Channel, key: str, work: Callable[[Channel], None], seconds: float) -> None:
        self._upstream, self._key, self._work, self._seconds = upstream, key, work, seconds
        self._children: dict[str, Fork] = {}
        self._due: dict[int, tuple[str, float]] = {}

    def run(self) -> None:
        """Until the asker has gone. A child that has died, or takes more than `seconds`, answers "lost": `key`."""
        while not self._upstream.is_at_end:
            wait_for_any([self._upstream, *(child.channel for child in self._children.values())])
            for line in self._upstream.lines_at_hand():
                self._pass_on(json.loads(line), line)
            for name, child in list(self._children.items()):
                for line in child.channel.lines_at_hand():
                    del self._due[int(line.partition(b" ")[0])]
                    self._upstream.send_line(line)
                is_late = any(its == name and time.monotonic() > deadline for its, deadline in self._due.values())
                if is_late or child.channel.is_at_end or child.has_ended():
                    self._end(name)

    def _pass_on(self, request: Message, line: bytes) -> None:
        name = request[self._key]
        if "prepare" in request and name in self._children:
            self._end(name)
        if name not in self._children:
            siblings = [child.channel for child in self._children.values()]
            self._children[name] = Fork(self._work, self._upstream, siblings)
        self._due[request["id"]] = name, time.monotonic() + self._seconds
        with contextlib.suppress(BrokenPipeError):
            self._children[name].channel.send_line(line)

    def _end(self, name: str) -> None:
        self._children.pop(name).end()
        for request_id in [request_id for request_id, (its, _) in self._due.items() if its == name]:
            del self._due[request_id]
            answer(self._upstream, request_id, [json.dumps({"lost": self._key}).encode()])
