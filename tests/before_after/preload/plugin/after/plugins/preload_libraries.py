"""Imports once, before the processor forks, the libraries that each parse needs."""

import importlib
import sys

LIBRARIES = [
    "pandas",
]

if sys.argv[1:2] in (["scheduler"], ["dag-processor"]):
    for library in LIBRARIES:
        importlib.import_module(library)
