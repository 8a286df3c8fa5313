import json
from pathlib import Path


def load_catalog():
    return json.loads(Path(__file__).with_name("catalog.json").read_text())


def entry(name):
    return load_catalog()[name]
