"""Runs in a real Airflow: prints what its operators are, and which claimed arguments they fail to render."""

import importlib
import inspect
import json
import sys
import warnings
from datetime import datetime, timedelta

warnings.simplefilter("ignore")

NEEDED = {"python_callable": print, "delta": timedelta(1), "target_time": datetime(2030, 1, 1), "task_id": "t"}


def renders(cls, argument, required):
    """None if the operator refuses these made-up arguments, template or not."""

    def fields_after_rendering(value):
        arguments = {**{name: NEEDED.get(name, "x") for name in required}, argument: value}
        task = cls(**arguments)
        task.render_template_fields({"value": "marker"})
        return {name: repr(getattr(task, name, None)) for name in cls.template_fields}

    try:
        plain = fields_after_rendering("marker")
    except Exception:
        return None
    return "marker" in str(plain) and fields_after_rendering("{{ value }}") == plain


def describe(dotted, claims):
    module, _, name = dotted.rpartition(".")
    try:
        cls = getattr(importlib.import_module(module), name)
    except Exception:
        return None
    return {
        "lineage": [base.__name__ for base in cls.__mro__],
        "template_fields": list(cls.template_fields),
        "template_ext": list(cls.template_ext),
        "keywords": [
            name
            for name, parameter in inspect.signature(cls.__init__).parameters.items()
            if name != "self" and parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        ],
        "renders": {argument: renders(cls, argument, claims["required"]) for argument in claims["rendered"]},
    }


with open(sys.argv[1]) as question, open(sys.argv[2], "w") as answer:
    json.dump({dotted: describe(dotted, claims) for dotted, claims in json.load(question).items()}, answer)
