"""Asks Linux to confine this process and all that it starts. None of it needs privileges, or can be undone."""

from __future__ import annotations

import ctypes
import errno
import os
import platform
import socket
import struct
import sys
from typing import Iterable

_PR_SET_SECCOMP, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 22, 36, 38
_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_LANDLOCK_CREATE, _LANDLOCK_ADD_RULE, _LANDLOCK_RESTRICT = 444, 445, 446
# For each machine: its audit id, sendto, and then connect, listen, sendmsg, sendmmsg and io_uring_setup.
_SYSTEM_CALLS = {
    "x86_64": (0xC000003E, 44, (42, 50, 46, 307, 425)),
    "aarch64": (0xC00000B7, 206, (203, 201, 211, 269, 425)),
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
    machine, sendto, refused = _SYSTEM_CALLS[platform.machine()]
    load, if_equal, if_at_least, answer = 0x20, 0x15, 0x35, 0x06
    # Each step: operation, operand, and where to go if true and if false.
    steps = [
        (load, 4, "", ""),
        (if_equal, machine, "", "refuse"),
        (load, 0, "", ""),
        (if_at_least, 0x40000000, "refuse", ""),  # x32 numbers its calls differently
        *[(if_equal, number, "refuse", "") for number in refused],
        (if_equal, sendto, "", "allow"),
        (load, 56, "", ""),  # the address's length: send() on a socket pair has none
        (if_equal, 0, "allow", "refuse"),
        (answer, 0x7FFF0000, "", ""),
        (answer, 0x00050000 | errno.ENETUNREACH, "", ""),
    ]
    code = b""
    for index, (operation, operand, true, false) in enumerate(steps):
        jumps = {"": 0, "allow": len(steps) - index - 3, "refuse": len(steps) - index - 2}
        code += struct.pack("HBBI", operation, jumps[true], jumps[false], operand)
    buffer = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(steps), ctypes.addressof(buffer))
    return _call("prctl", _PR_SET_NO_NEW_PRIVS, 1) == 0 and _call("prctl", _PR_SET_SECCOMP, 2, program) == 0


def confine_writes(folders: Iterable[str]) -> bool:
    """Makes all else read-only, with Landlock. Its first version would also forbid renaming across folders."""
    version = _call("syscall", _LANDLOCK_CREATE, 0, 0, 1)
    if version < 2:
        return False
    execute_and_read = 0b1101
    writes = (1 << (15 if version >= 3 else 14)) - 1 - execute_and_read
    rules = _call("syscall", _LANDLOCK_CREATE, struct.pack("Q", writes), 8, 0)
    for folder in filter(os.path.isdir, folders):
        descriptor = os.open(folder, os.O_RDONLY)
        _call("syscall", _LANDLOCK_ADD_RULE, rules, 1, struct.pack("=Qi", writes, descriptor), 0)
        os.close(descriptor)
    confined = _call("prctl", _PR_SET_NO_NEW_PRIVS, 1) == 0 and _call("syscall", _LANDLOCK_RESTRICT, rules, 0) == 0
    os.close(rules)
    return confined
