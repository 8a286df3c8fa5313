import json
from functools import cache
from pathlib import Path


@cache
def load_catalog():
    return json.loads(Path(__file__).with_name("catalog.json").read_text())


def entry(name):
    return load_catalog()[name]
