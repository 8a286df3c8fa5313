import json
from functools import cache
from pathlib import Path


class CachedWhileParsing:
    """Runs a function once while the DAGs are built. A task gets a fresh result."""

    def __init__(self, function):
        self._function = self._current = function

    def __call__(self):
        return self._current()

    def start_caching(self):
        """Call it before the DAGs are built."""
        self._current = cache(self._function)

    def stop_caching(self):
        """Call it afterwards."""
        self._current = self._function


@CachedWhileParsing
def load_catalog():
    return json.loads(Path(__file__).with_name("catalog.json").read_text())


def entry(name):
    return load_catalog()[name]
