"""A guarantee is over the tuning rows, so it must hold under any one seed, however the rows are sorted."""

import numpy as np
import pytest

from isocost.search.guarantee.evidence import Evidence, split_off
from isocost.search.problem.reading import read_problem

SAMPLES, ROWS = 200, 60


def sorted_samples(**options):
    rng, y = np.random.default_rng(0), np.arange(ROWS) % 2
    for _ in range(SAMPLES):
        scores = rng.normal(size=ROWS) + y
        order = scores.argsort()
        yield read_problem(y[order], scores[order], kind="raw", require="rate <= 0.5", **options)


def test_no_rank_of_a_class_always_falls_in_the_same_half():
    taken = [
        np.isin(each.scores.values[each.codes == 0], split_off(each, 0.5)[0].scores.values)
        for each in sorted_samples()
    ]
    assert np.mean(taken, axis=0) == pytest.approx(0.5, abs=0.15)


def test_no_rank_always_stands_for_its_group():
    samples = sorted_samples(groups=np.arange(ROWS) // 2)
    taken = [Evidence.of(each, each.requirements[0]).counts for each in samples]
    assert np.mean(taken, axis=0) == pytest.approx(0.5, abs=0.15)
