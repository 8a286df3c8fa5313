"""Keeps two runs from writing to one project at the same time."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from dagfix.errors import DagfixError


@contextmanager
def locked(root: Path) -> Iterator[None]:
    """Locks the folder itself: that leaves no file behind, and ends with the process however that ends.

    Where folders cannot be locked (Windows, NFS), the writer still refuses a file that changed since it was read.
    """
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            descriptor = os.open(root, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise DagfixError(f"another dagfix is already changing {root}; wait for it to finish") from None
            except OSError:
                pass
        yield
