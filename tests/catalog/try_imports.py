"""Runs in a real Airflow: says of each dotted name whether `from module import name` works."""

import json
import sys
import warnings
from pathlib import Path


def outcome(dotted):
    module, _, name = dotted.rpartition(".")
    try:
        exec(f"from {module} import {name}", {})
    except ImportError as error:
        missing = error.name or ""
        is_own = missing.startswith("airflow") and (dotted + ".").startswith(missing + ".")
        return "missing" if is_own else "needs a package"
    except Exception:
        return "needs a package"
    return "works"


warnings.simplefilter("ignore")
question, answer = map(Path, sys.argv[1:])
answer.write_text(json.dumps({dotted: outcome(dotted) for dotted in json.loads(question.read_text())}))
