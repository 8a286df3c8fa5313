"""Child processes that speak lines of JSON, and that nothing outlives."""

from __future__ import annotations

import collections
import contextlib
import glob
import json
import os
import select
import signal
import time
from typing import Any, Callable, Dict, Sequence

Message = Dict[str, Any]
_POLL_SECONDS = 0.1


class Channel:
    def __init__(self, incoming: int, outgoing: int) -> None:
        self.incoming, self.outgoing = incoming, outgoing
        self.is_at_end = False
        self._lines: collections.deque[bytes] = collections.deque()
        self._unfinished = bytearray()
        self._owner = os.getpid()

    def send(self, message: Message) -> None:
        self.send_line(json.dumps(message).encode())

    def send_line(self, line: bytes) -> None:
        if os.getpid() != self._owner:  # a DAG file has forked, and its copy has run on to here
            os._exit(0)
        data = memoryview(line + b"\n")
        os.set_blocking(self.outgoing, False)
        while data:
            # The other end may itself be stuck in a long send.
            readable, writable, _ = select.select([] if self.is_at_end else [self.incoming], [self.outgoing], [])
            if readable:
                self._read()
            if writable:
                with contextlib.suppress(BlockingIOError):
                    data = data[os.write(self.outgoing, data) :]

    def receive_line(self, give_up: Callable[[], bool] = lambda: False) -> bytes | None:
        """None at the end of the input, or once `give_up` says so."""
        while not self.has_line:
            if select.select([self.incoming], [], [], _POLL_SECONDS)[0]:
                self._read()
                if self.is_at_end:
                    return None
            elif give_up() and not select.select([self.incoming], [], [], 0)[0]:
                return None
        return self._lines.popleft()

    def lines_at_hand(self) -> list[bytes]:
        """Does not wait."""
        if select.select([self.incoming], [], [], 0)[0]:
            self._read()
        return [self._lines.popleft() for _ in range(len(self._lines))]

    @property
    def has_line(self) -> bool:
        return bool(self._lines)

    def close(self) -> None:
        os.close(self.incoming)
        os.close(self.outgoing)

    def _read(self) -> None:
        data = os.read(self.incoming, 1 << 20)
        *ends, rest = data.split(b"\n")
        for end in ends:
            self._lines.append(bytes(self._unfinished) + end)
            self._unfinished.clear()
        self._unfinished += rest
        self.is_at_end = not data


def wait_for_any(channels: Sequence[Channel]) -> None:
    """Until one has input, or for a moment."""
    if not any(channel.has_line for channel in channels):
        select.select([channel.incoming for channel in channels], [], [], _POLL_SECONDS)


class Fork:
    """Runs `work` in a new process group. The child cannot use this process's channels: `upstream`, and `others`."""

    def __init__(self, work: Callable[[Channel], None], upstream: Channel, others: Sequence[Channel] = ()) -> None:
        (from_child, to_parent), (from_parent, to_child) = os.pipe(), os.pipe()
        self._upstream = upstream
        self.status: int | None = None
        self.pid = os.fork()
        if self.pid == 0:
            try:
                os.setpgid(0, 0)
                for channel in (upstream, *others, Channel(from_child, to_child)):
                    channel.close()
                work(Channel(from_parent, to_parent))
            finally:
                os._exit(0)
        Channel(from_parent, to_parent).close()
        self.channel = Channel(from_child, to_child)

    def receive_line(self, deadline: float) -> bytes | None:
        """None if the child has ended or the deadline has passed."""

        def give_up() -> bool:
            # Nothing is sent while an answer is due, so input can only mean that the asker has gone.
            if select.select([self._upstream.incoming], [], [], 0)[0]:
                raise SystemExit
            return self.has_ended() or time.monotonic() > deadline

        return self.channel.receive_line(give_up)

    def signal(self, number: int) -> None:
        if not self.has_ended():
            os.kill(self.pid, number)

    def end(self) -> None:
        with contextlib.suppress(OSError):
            os.killpg(self.pid, signal.SIGKILL)
        self.signal(signal.SIGKILL)
        if self.status is None:
            self.status = os.waitpid(self.pid, 0)[1]
        self.channel.close()

    def has_ended(self) -> bool:
        if self.status is None:
            pid, status = os.waitpid(self.pid, os.WNOHANG)
            self.status = status if pid else None
        return self.status is not None


def end_children() -> None:
    """Ends this process's children. If it adopts orphans, that comes to all of its descendants."""
    with contextlib.suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            children = _children()
            if not children:
                return
            for pid in children:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def _children() -> list[int]:
    children = []
    for path in glob.glob("/proc/[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError), open(path, "rb") as stat:
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                children.append(int(path.split("/")[2]))
    return children
