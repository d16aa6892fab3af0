"""A guarantee for many labels, on rows with weights or groups."""

import numpy as np
import pytest
from scipy.stats import norm

import isocost


def misses(design, seed, *, stated=True):
    """Whether a label's true recall is below the floor. Heavy rows, and large groups, score lower."""
    rng = np.random.default_rng(seed)
    is_hard = rng.random(900) < 0.3
    size, shift = np.where(is_hard, 3, 1), np.where(is_hard, 1.0, 2.5)
    y = rng.random((900, 3)) < 0.5
    scores = rng.normal(size=y.shape) + y * shift[:, None]
    rows = np.arange(900).repeat(size if design == "groups" else 1)
    given = {"groups": rows} if design == "groups" else {"sample_weight": size}
    options = {"kind": "logit", "objective": "precision", "require": "recall[*] >= 0.8", "confidence": 0.9}
    cuts = np.array(isocost.tune(y[rows], scores[rows], **options, **given if stated else {}).thresholds)
    recall = (0.9 * norm.sf(cuts - 1.0) + 0.7 * norm.sf(cuts - 2.5)) / 1.6
    assert recall.min() < 0.92  # it is not bought by giving every label
    return recall.min() < 0.8


@pytest.mark.parametrize("design", ["weights", "groups"])
def test_all_labels_hold_at_the_stated_confidence(design):
    assert sum(misses(design, seed) for seed in range(100)) <= 15
    assert sum(misses(design, seed, stated=False) for seed in range(50)) > 10


def with_a_rare_group(rng, rows, share):
    """In group 1, only `share` of the rows have the first label, and all its scores are lower."""
    group = rng.integers(2, size=rows)
    y = rng.random((rows, 2)) < np.column_stack([np.where(group, share, 0.4), np.full(rows, 0.4)])
    return y, rng.normal(size=y.shape) + 3 * y - np.outer(group, [1, 0]), {"g": group}


@pytest.mark.parametrize("by", [None, "g"])
@pytest.mark.parametrize("share", [0, 0.002])
def test_a_group_that_no_tuning_row_gives_a_label_does_not_get_it_wrongly_later(share, by):
    rng = np.random.default_rng(0)
    _, new, data = with_a_rare_group(rng, 100_000, share)
    options = {"require": "precision[*] >= 0.8 in each g", "confidence": 0.9, "unmet": "off", "by": by}
    for _ in range(8):
        y, scores, own = with_a_rare_group(rng, 2_000, share)
        given = isocost.tune(y, scores, data=own, kind="logit", **options).predict(new, data)
        assert not given[data["g"] == 1, 0].any()
        assert given[:, 1].any()
        assert given[:, 0].any() == (by == "g")


def test_a_recall_is_not_guaranteed_in_a_group_that_shows_no_row_with_the_label():
    y, scores, data = with_a_rare_group(np.random.default_rng(0), 2_000, 0)
    options = {"data": data, "kind": "logit", "require": "recall[*] >= 0.8 in each g"}
    assert isocost.tune(y, scores, **options).record.requirements[0].met
    with pytest.raises(isocost.InfeasibleError, match=r"recall\[0\]"):
        isocost.tune(y, scores, confidence=0.9, **options)


@pytest.mark.parametrize("confidence", [None, 0.9])
def test_denying_a_label_to_no_row_of_a_group_does_not_meet_an_npv(confidence):
    rng, group = np.random.default_rng(0), np.arange(2_000) % 2
    y = (rng.random((2_000, 2)) < 0.4) | (group[:, None] == 1)
    scores = rng.normal(size=y.shape) + 4 * y + 6 * group[:, None]
    options = {"require": "npv[*] >= 0.8 in each g", "unmet": "off", "confidence": confidence}
    assert not isocost.tune(y, scores, data={"g": group}, kind="logit", **options).predict(scores).any()


def test_a_precision_is_not_guaranteed_in_a_group_that_was_never_labelled_for_it():
    y, scores, data = with_a_rare_group(np.random.default_rng(0), 2_000, 0.4)
    y = np.where(np.outer(data["g"], [1, 0]), np.nan, y)
    options = {"require": "precision[*] >= 0.8 in each g", "confidence": 0.9, "by": "g"}
    with pytest.raises(isocost.InfeasibleError, match=r"precision\[0\]"):
        isocost.tune(y, scores, data=data, kind="logit", multilabel=True, **options)


def test_nothing_is_said_to_hold_of_a_label_that_is_off():
    y, scores, data = with_a_rare_group(np.random.default_rng(0), 2_000, 0)
    options = {"require": "precision[0] >= 0.8 in each g", "confidence": 0.9, "unmet": "off"}
    assert "holds" not in str(isocost.tune(y, scores, data=data, kind="logit", **options))
