"""Asks Linux to confine this process and all that it starts. None of it needs privileges, or can be undone."""

from __future__ import annotations

import ctypes
import errno
import os
import platform
import socket
import struct
import sys
from typing import Any, Iterable

_PR_SET_SECCOMP, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 22, 36, 38
_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_O_PATH = 0o10000000
_LANDLOCK_CREATE, _LANDLOCK_ADD_RULE, _LANDLOCK_RESTRICT = 444, 445, 446
# For each machine: its audit id, socket, sendto, and then connect, bind, listen, sendmsg, sendmmsg and io_uring_setup.
_SYSTEM_CALLS = {
    "x86_64": (0xC000003E, 41, 44, (42, 49, 50, 46, 307, 425)),
    "aarch64": (0xC00000B7, 198, 206, (203, 200, 201, 211, 269, 425)),
}


def _call(function: str, *arguments: int | bytes) -> int:
    if sys.platform != "linux":
        return -1
    padded = [ctypes.c_long(value) if isinstance(value, int) else value for value in (*arguments, 0, 0, 0, 0)]
    return int(getattr(ctypes.CDLL(None), function)(*padded))


def adopt_orphans() -> None:
    """A process whose parent ends becomes this one's child, so that it can be found and ended."""
    _call("prctl", _PR_SET_CHILD_SUBREAPER, 1)


def close_network() -> str | None:
    """Returns how, or None if it cannot. The filter is preferred: a namespace leaves Unix sockets open."""
    if _filter_system_calls():
        _hand_out_streams_for_datagrams()
        return "seccomp filter"
    if _call("unshare", _CLONE_NEWNET) == 0 or _call("unshare", _CLONE_NEWUSER | _CLONE_NEWNET) == 0:
        return "network namespace"
    return None


def can_reach(port: int) -> bool:
    try:
        socket.create_connection(("127.0.0.1", port), timeout=5).close()
    except OSError:
        return False
    return True


def _filter_system_calls() -> bool:
    if platform.machine() not in _SYSTEM_CALLS or sys.maxsize < 2**32:
        return False
    machine, create_socket, sendto, refused = _SYSTEM_CALLS[platform.machine()]
    load, mask, if_equal, if_at_least, answer = 0x20, 0x54, 0x15, 0x35, 0x06
    # Each step: operation, operand, and where to go if true and if false.
    steps = [
        (load, 4, "", ""),
        (if_equal, machine, "", "refuse"),
        (load, 0, "", ""),
        (if_at_least, 0x40000000, "refuse", ""),  # x32 numbers its calls differently
        *[(if_equal, number, "refuse", "") for number in refused],
        (if_equal, sendto, "sending", ""),
        # Any other kind of socket can hear the network without being bound or connected.
        (if_equal, create_socket, "", "allow"),
        (load, 16, "", ""),
        (if_equal, socket.AF_UNIX, "allow", ""),
        (if_equal, socket.AF_INET, "internet", ""),
        (if_equal, socket.AF_INET6, "internet", "refuse"),
        (load, 24, "", ""),
        (mask, 0xF, "", ""),  # the type, without its flags
        (if_equal, socket.SOCK_STREAM, "allow", "refuse"),
        (load, 56, "", ""),  # the address's length: send() on a socket pair has none
        (if_equal, 0, "allow", "refuse"),
        (answer, 0x7FFF0000, "", ""),
        (answer, 0x00050000 | errno.ENETUNREACH, "", ""),
    ]
    steps_from_the_end = {"internet": 7, "sending": 4, "allow": 2, "refuse": 1}
    code = b""
    for index, (operation, operand, true, false) in enumerate(steps):
        jumps = {"": 0, **{label: len(steps) - back - index - 1 for label, back in steps_from_the_end.items()}}
        code += struct.pack("HBBI", operation, jumps[true], jumps[false], operand)
    buffer = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(steps), ctypes.addressof(buffer))
    return _call("prctl", _PR_SET_NO_NEW_PRIVS, 1) == 0 and _call("prctl", _PR_SET_SECCOMP, 2, program) == 0


def _hand_out_streams_for_datagrams() -> None:
    """A statsd client makes its socket when it is built. It gets one that, like all here, can reach nothing."""
    initialize = socket.socket.__init__

    def initialize_as_stream(self: socket.socket, family: int = -1, type: int = -1, *args: Any, **kwargs: Any) -> None:
        if type == socket.SOCK_DGRAM and family in (-1, socket.AF_INET, socket.AF_INET6):
            initialize(self, family)
        else:
            initialize(self, family, type, *args, **kwargs)

    setattr(socket.socket, "__init__", initialize_as_stream)  # noqa: B010


def _landlock_version() -> int:
    return _call("syscall", _LANDLOCK_CREATE, 0, 0, 1)


def can_confine_writes() -> bool:
    """Landlock's first version would also forbid renaming across folders."""
    return _landlock_version() >= 2


def confine_writes(places: Iterable[str]) -> bool:
    """Makes all but these files and folders read-only."""
    if not can_confine_writes():
        return False
    execute_and_read, write_and_truncate = 0b1101, 1 << 1 | 1 << 14
    writes = (1 << (15 if _landlock_version() >= 3 else 14)) - 1 - execute_and_read
    rules = _call("syscall", _LANDLOCK_CREATE, struct.pack("Q", writes), 8, 0)
    for place in filter(os.path.exists, places):
        descriptor = os.open(place, _O_PATH)
        rights = writes if os.path.isdir(place) else writes & write_and_truncate
        _call("syscall", _LANDLOCK_ADD_RULE, rules, 1, struct.pack("=Qi", rights, descriptor), 0)
        os.close(descriptor)
    confined = _call("prctl", _PR_SET_NO_NEW_PRIVS, 1) == 0 and _call("syscall", _LANDLOCK_RESTRICT, rules, 0) == 0
    os.close(rules)
    return confined
