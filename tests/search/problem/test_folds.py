import numpy as np
import pytest

from isocost.search.problem.folds import class_sample
from isocost.search.problem.reading import read_problem


def test_a_sample_keeps_rare_classes_and_the_class_totals():
    y = np.repeat([0, 1], [50_000, 30])
    sample = class_sample(read_problem(y, y * 0.5), 1_000)
    assert len(sample) < 1_000
    assert (sample.codes == 1).sum() == 30
    assert sample.totals == pytest.approx([50_000, 30])


def test_a_sample_of_an_aggregated_table_is_one_of_its_observations():
    y = np.array([0, 0, 1])
    sample = class_sample(read_problem(y, [0.1, 0.2, 0.6], counts=[40_000, 10_000, 30]), 1_000)
    assert sample.rows.counts == pytest.approx([400, 100, 30], rel=0.2)
    assert sample.totals == pytest.approx([50_000, 30])
