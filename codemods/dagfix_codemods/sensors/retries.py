"""How retries lengthen a sensor's wait."""

import math

from dagfix.analysis.flow.durations import DAY
from dagfix.analysis.project import Project
from dagfix_codemods.sensors.lengths import Timeout, in_words
from dagfix_codemods.sensors.settings import Settings

_MOST_RETRIES = 100_000


def timeout_is_retried(project: Project) -> bool:
    """Then a timeout bounds one try, in either mode."""
    return project.target is not None and not project.at_least((2, 2))


def longest_pauses(project: Project, settings: Settings) -> float | None:
    """The most time that may pass between all the tries; None if that is not known."""
    retries = settings.numbers("retries")
    if retries == {0}:
        return 0
    delays, growth = settings.numbers("retry_delay"), settings.numbers("retry_exponential_backoff")
    if not retries or not delays or not growth or max(retries) > _MOST_RETRIES:
        return None
    if not max(growth):
        return max(retries) * max(delays)
    options = project.workspace.airflow_config.all("core", "max_task_retry_delay")
    site_caps = [option.number or math.inf for option in options] or [DAY if project.at_least((2, 6)) else math.inf]
    cap = min(max(site_caps), max(settings.numbers("max_retry_delay") or {math.inf}))
    total, pause = 0.0, 2 * max(delays)  # Airflow adds up to as much again, at random
    for _ in range(int(max(retries))):
        total += min(pause, cap)
        pause *= max(2, *growth)
    return total


def bound_to_keep(project: Project, settings: Settings) -> Timeout | None:
    """The timeout that has to come with the mode, since `execution_timeout` will cover only one poke."""
    limits, retries, timeouts = map(settings.numbers, ("execution_timeout", "retries", "timeout"))
    if limits == {math.inf}:
        return None
    if limits and timeouts and (max(timeouts) < min(limits) or (max(timeouts) == min(limits) and retries == {0})):
        return None
    if settings.may_be_set("timeout"):
        cure = "set timeout to the longest wait that is meant, and then the mode"
        raise settings.blocked("execution_timeout", "execution_timeout, not its timeout, may end the wait", cure)
    if settings.may_be_true("soft_fail") or settings.may_be_true("never_fail"):
        cure = "decide whether it should fail or skip, then set timeout and the mode"
        raise settings.blocked("execution_timeout", "it fails at execution_timeout, but would skip at a timeout", cure)
    retries, pauses = ({0.0}, 0.0) if timeout_is_retried(project) else (retries, longest_pauses(project, settings))
    if not limits or not retries or len(limits) > 1 or len(retries) > 1 or pauses is None or pauses > 366 * DAY:
        cure = "set timeout to the length of all tries and the pauses between them, and then the mode"
        raise settings.blocked("execution_timeout", "the bound that execution_timeout and retries set is unclear", cure)
    settings.require_missing("timeout")
    limit, tries = min(limits), int(min(retries)) + 1
    at_most = "up to " if settings.may_be_true("retry_exponential_backoff") else ""
    between = f", and {at_most}{in_words(pauses)} between them" if pauses else ""
    each = f" ({tries} tries of {in_words(limit)}{between})" if tries > 1 else ""
    return Timeout(math.ceil(limit * tries + pauses), f"execution_timeout{each}")
