"""The options of a run that a suggested next command has to repeat."""

from collections.abc import Sequence

from dagfix.workflows.opening import Request

_MOST_PATHS = 4


def repeated_words(request: Request, select: Sequence[str], ignore: Sequence[str]) -> list[str]:
    words = [str(path) for path in request.paths] if len(request.paths) <= _MOST_PATHS else ["PATH..."]
    if select:
        words += ["--select", ",".join(select)]
    if ignore:
        words += ["--ignore", ",".join(ignore)]
    if request.target_version:
        words += ["--target-version", "{}.{}".format(*request.target_version)]
    if request.variables_file:
        words += ["--variables", str(request.variables_file)]
    return words
