import itertools
import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from isocost.search.exact.labelling import weights_for

seeds = st.integers(0, 2**32)


def votes(seed, rows=6):
    rng = np.random.default_rng(seed)
    counts = rng.integers(1, rng.choice([4, 100]), (rows, rng.integers(2, 6)))
    return rng, counts / counts.sum(axis=1, keepdims=True)


def widest_margin(scores, labels):
    """By linear programming: the most that every wanted label can lead by, in logs, up to 1."""
    count, log = scores.shape[1], np.log(scores)
    eye = np.eye(count)
    pairs = [(row, p, q) for row, p in enumerate(labels) for q in range(count) if q != p]
    matrix, most = (
        [[*(eye[q] - eye[p]), 1] for _, p, q in pairs],
        [log[i, p] - log[i, q] for i, p, q in pairs],
    )
    return -linprog([0] * count + [-1], matrix, most, bounds=[(None, None)] * count + [(None, 1)]).fun


@given(seeds, st.integers(1, 4))
def test_gives_weights_that_work_or_a_cycle_that_rules_them_out(seed, rows):
    rng, scores = votes(seed, rows)
    labels = rng.integers(0, scores.shape[1], rows)
    found = weights_for(scores, labels)
    assert found.achievable == (widest_margin(scores, labels) > 1e-7)
    if found.achievable:
        assert (scores * list(found.weights.values())).argmax(axis=1).tolist() == labels.tolist()
        return
    for demand, following in zip(found.cycle, found.cycle[1:] + found.cycle[:1], strict=True):
        assert (labels[demand.row], demand.rival) == (demand.label, following.label)
        assert np.exp(demand.log_ratio) == pytest.approx(
            scores[demand.row, demand.rival] / scores[demand.row, demand.label]
        )
    assert sum(demand.log_ratio for demand in found.cycle) > -1e-9


@given(seeds)
def test_theorem_1_no_weights_reverse_a_pairwise_ordering(seed):
    rng, scores = votes(seed, rows=2)
    p, q = rng.permutation(scores.shape[1])[:2]
    higher_first = scores[np.argsort(-scores[:, p] / scores[:, q])]
    assert not weights_for(higher_first, [q, p]).achievable


@given(seeds)
def test_theorem_2_weight_ratios_lie_between_the_extreme_rows(seed):
    rng, scores = votes(seed, rows=30)
    labels = (scores * rng.lognormal(sigma=0.5, size=scores.shape[1])).argmax(axis=1)
    weights = weights_for(scores, labels).weights
    for p, q in itertools.permutations(np.unique(labels), 2):
        ratios = scores[:, p] / scores[:, q]
        assert ratios[labels == q].max() < weights[q] / weights[p] < ratios[labels == p].min()


def test_respecting_every_pairwise_ordering_is_not_enough():
    scores = np.array([[1, 2, 0.01], [0.01, 1, 2], [2, 0.01, 1]]) / 3.01
    for rows in itertools.combinations(range(3), 2):
        assert weights_for(scores[list(rows)], list(rows)).achievable
    found = weights_for(scores, [0, 1, 2])
    assert [(demand.row, demand.label, demand.rival) for demand in found.cycle] == [
        (0, 0, 1),
        (1, 1, 2),
        (2, 2, 0),
    ]
    assert found.frame()["log_ratio"].to_list() == pytest.approx([np.log(2)] * 3)


def test_no_weight_lifts_a_score_of_zero():
    found = weights_for([[0.5, 0.5, 0], [0, 0.2, 0.8]], [0, 0])
    assert "row 1 has a score of zero for 0" in str(found)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["cycle"][0]["row"] == 1


def test_frames_logits_and_classes_without_rows():
    scores = pl.DataFrame({"p_z": [0.0, -900.0], "p_a": [-800.0, 0.0], "p_m": [-np.inf, -5.0]})
    found = weights_for(scores, ["a", "a"], kind="logit")
    assert found.offsets["a"] > found.offsets["z"] + 800
    assert found.frame()["class"].to_list() == ["a", "m", "z"]
    assert str(found).startswith("These weights produce")


def test_raw_scores_have_no_weights():
    with pytest.raises(ValueError, match="kind must be one of"):
        weights_for([1, 2], [0, 1], kind="raw")
