"""Intervals and verdicts from a few noisy samples."""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, stdev, variance
from typing import NamedTuple

from dagfix.evidence.results import Estimate, Verdict

# Student's t for a two-sided 95% interval, by degrees of freedom from 1.
_T = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23, 2.20, 2.18, 2.16, 2.14, 2.13, 2.12, 2.11, 2.10, 2.09)
_SMALLEST_SECONDS = 0.003
_FINE_SECONDS = 0.025
# Looking again at unclear files gives chance more tries. This margin keeps false alarms below 1 in 20 all the same.
_PAIRED_MARGIN = 0.04


def estimate(samples: Sequence[float]) -> Estimate:
    """The mean with a fifth cut from each end, so that one disturbed sample in five does not count."""
    ordered, cut = sorted(samples), len(samples) // 5
    kept = ordered[cut : len(ordered) - cut]
    middle, reach = fmean(kept), 0.0
    if len(kept) > 1:
        winsorized = [kept[0]] * cut + kept + [kept[-1]] * cut
        error = math.sqrt(variance(winsorized) * (len(ordered) - 1) / (len(kept) * (len(kept) - 1)))
        reach = _T[min(len(kept) - 2, len(_T) - 1)] * error
    return Estimate(middle, middle - reach, middle + reach, len(samples))


def duration(samples: Sequence[float]) -> Estimate:
    found = estimate(samples)
    return Estimate(found.seconds, max(found.low, 0), found.high, found.samples)


class Noise(NamedTuple):
    """How much one sample varies, as a share of its time, judged by all files together."""

    share: float
    degrees_of_freedom: int

    @classmethod
    def of(cls, series: Iterable[Sequence[float]]) -> "Noise":
        repeated = [samples for samples in series if len(samples) > 1]
        degrees = sum(len(samples) - 1 for samples in repeated)
        squares = sum(variance(samples) / fmean(samples) ** 2 * (len(samples) - 1) for samples in repeated)
        return cls(math.sqrt(squares / max(degrees, 1)), degrees)


def paired_change(old: Sequence[float], new: Sequence[float], noise: Noise) -> Estimate:
    """Two pairs say next to nothing of their own spread, so they are given that of all files, unless theirs is more."""
    differences = [after - before for before, after in zip(old, new, strict=True)]
    if len(differences) != 2:
        return estimate(differences)
    spread = max(stdev(differences), noise.share * math.hypot(fmean(old), fmean(new)))
    middle, reach = fmean(differences), _T[min(noise.degrees_of_freedom, len(_T)) - 1] * spread / math.sqrt(2)
    return Estimate(middle, middle - reach, middle + reach, 2)


def total(parts: Iterable[Estimate]) -> Estimate:
    """Of independent estimates."""
    listed = list(parts)
    middle = sum(part.seconds for part in listed)
    reach = math.hypot(*(part.high - part.seconds for part in listed))
    return Estimate(middle, middle - reach, middle + reach, sum(part.samples for part in listed))


def difference(old: Sequence[float], new: Sequence[float]) -> Estimate:
    """Of samples that are not paired."""
    return total([estimate(new), estimate([-sample for sample in old])])


def verdict(change: Estimate, base: float, margin: float = _PAIRED_MARGIN) -> Verdict:
    """Faster or slower only if the whole interval is further from zero than `margin`, a share of `base`."""
    least = max(base * margin, _SMALLEST_SECONDS)
    return "faster" if change.high < -least else "slower" if change.low > least else "same"


def is_unclear(change: Estimate, base: float, margin: float = _PAIRED_MARGIN) -> bool:
    """It looks like a change worth knowing of, and the interval does not show one yet."""
    worth_knowing = max(base * (margin + 0.06), 3 * _SMALLEST_SECONDS)
    return verdict(change, base, margin) == "same" and abs(change.seconds) > worth_knowing


def unclear_parts(parts: Mapping[str, tuple[Estimate, float]]) -> list[str]:
    """Of changes with their bases. All count while their sum is unclear: the noise of any can hide a change in one."""
    if is_unclear(total(change for change, _ in parts.values()), sum(base for _, base in parts.values())):
        return list(parts)
    return [name for name, part in parts.items() if is_unclear(*part)]


def is_rough(change: Estimate, base: float) -> bool:
    """There is a change, and its size is not yet known within a tenth."""
    reach = change.high - change.seconds
    return verdict(change, base) != "same" and reach > max(abs(change.seconds) / 10, _FINE_SECONDS)
