"""Ends a run soon if most of its files cannot load, since all that follows would show little."""

import random
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from dagfix.errors import NeedsAttentionError
from dagfix.evidence.options import Progress
from dagfix.evidence.results import LoadFailure
from dagfix.evidence.sandbox.lanes import Lanes, usable_cores
from dagfix.evidence.sandbox.loads import Load
from dagfix.words import counted, some

_FEWEST_FILES = 10
"""A smaller project is through soon enough, and gets its full report."""
_CLEAR_LEAD = 5
_PATIENCE_SECONDS = 25
_CAUSES_SHOWN = 8


def stop_if_most_fail(paths: Sequence[str], load: Callable[[str], Load], lanes: Lanes, progress: Progress) -> None:
    """It tries the files in a shuffled order, since neighbours tend to fail together."""
    if len(paths) < _FEWEST_FILES:
        return
    progress.stage("Trying a few DAG files")
    shuffled, cores = random.Random(0).sample(sorted(paths), len(paths)), usable_cores()
    failures: dict[str, LoadFailure] = {}
    deadline, tried = time.monotonic() + _PATIENCE_SECONDS, 0
    while batch := shuffled[tried : tried + cores]:
        failures |= {path: loaded.failure for path, loaded in lanes.map(load, batch, cores) if loaded.failure}
        tried += len(batch)
        lead = 2 * len(failures) - tried
        is_late = time.monotonic() > deadline
        if 2 * len(failures) > len(paths) or (is_late and lead >= max(2, tried / 2)):
            raise NeedsAttentionError(_explanation(failures, tried, len(paths)))
        if lead <= -_CLEAR_LEAD or (is_late and lead < 0):
            return


def _explanation(failures: Mapping[str, LoadFailure], tried: int, total: int) -> str:
    by_cause: defaultdict[str, list[str]] = defaultdict(list)
    for path, failure in sorted(failures.items()):
        by_cause[failure.cause].append(path)
    groups = sorted(by_cause.values(), key=len, reverse=True)
    lines = [f"stopped, since most DAG files do not load here: {len(failures)} of the first {tried} tried, of {total}."]
    for paths in groups[:_CAUSES_SHOWN]:
        failure = failures[paths[0]]
        where = f" (at {failure.site})" if failure.site else ""
        lines += ["", f"  {failure.cause}{where}", f"    {counted(len(paths), 'file')}: {some(paths, 2)}"]
        lines.append(f"    {failure.cure}")
    if rest := groups[_CAUSES_SHOWN:]:
        lines += ["", f"  And {counted(len(rest), 'other cause')}."]
    return "\n".join([*lines, "", "Nothing was written. --keep-going goes on with the files that do load."])
