"""The statistics, on made-up samples."""

import random

import pytest

from dagfix.evidence.results import Parse
from dagfix.evidence.timing import stats
from dagfix.evidence.timing.history import Record
from dagfix.evidence.timing.trend import trend


def test_the_interval_is_students():
    found = stats.estimate([1.0, 2.0, 3.0])
    assert (found.low, found.seconds, found.high) == pytest.approx((-0.484, 2, 4.484), abs=0.005)


def test_one_disturbed_sample_in_five_does_not_count():
    assert stats.estimate([0.30, 0.31, 0.29, 0.30, 5.0]).high < 0.35


@pytest.mark.parametrize("size", [3, 5, 10])
def test_the_interval_covers_the_truth_about_19_times_in_20(size):
    chance = random.Random(size)
    found = [stats.estimate([chance.gauss(1, 0.1) for _ in range(size)]) for _ in range(2000)]
    assert 0.92 < sum(each.low < 1 < each.high for each in found) / 2000 < 0.97


@pytest.mark.parametrize(("shift", "wanted", "share"), [(0, "same", 0.95), (-0.3, "faster", 0.9), (0.3, "slower", 0.9)])
def test_verdicts_hold_although_unclear_files_get_more_samples(shift, wanted, share):
    chance = random.Random(1)

    def sample_until_clear():
        samples = [chance.gauss(shift, 0.12) for _ in range(3)]
        while len(samples) < 10 and stats.is_unclear(stats.estimate(samples), 1):
            samples.append(chance.gauss(shift, 0.12))
        return stats.verdict(stats.estimate(samples), 1)

    assert [sample_until_clear() for _ in range(2000)].count(wanted) / 2000 >= share


def test_a_noisy_file_is_sampled_again_while_it_hides_a_slower_pass():
    slower, noisy = (stats.estimate([0.29, 0.3, 0.31]), 0.1), (stats.estimate([-0.2, 0, 0.2]), 1)
    assert stats.unclear_parts({"slower": slower, "noisy": noisy}) == ["slower", "noisy"]
    assert stats.unclear_parts({"slower": slower}) == stats.unclear_parts({"noisy": noisy}) == []


@pytest.mark.parametrize(
    ("seconds", "floor", "wanted"),
    [(2.0, 0.1, "slower"), (0.5, 0.1, "faster"), (2.0, 0.2, "same"), (1.0, 0.2, "same"), (1.05, 0.1, "same")],
)
def test_a_slower_machine_is_not_a_slower_file(seconds, floor, wanted):
    earlier = Record(Parse(), [(0.99, 0.99), (1.0, 1.0), (1.01, 1.01)], {}, floor_cpu_seconds=0.1)
    assert trend(earlier, [seconds - 0.01, seconds, seconds + 0.01], floor) == wanted


@pytest.mark.parametrize(("shift", "wanted", "share"), [(0, "same", 0.95), (-0.6, "faster", 0.9)])
def test_two_pairs_give_a_verdict_with_the_noise_of_all_files(shift, wanted, share):
    chance = random.Random(2)
    files = [[[mean * chance.gauss(1, 0.12) for _ in range(2)] for mean in (1, 1 + shift)] for _ in range(500)]
    noise = stats.Noise.of(side for sides in files for side in sides)
    verdicts = [stats.verdict(stats.paired_change(old, new, noise), 1) for old, new in files]
    assert verdicts.count(wanted) / len(files) >= share
