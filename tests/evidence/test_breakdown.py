import json

import numpy as np
import pytest
from scipy.special import expit, logit

import isocost

HALF = isocost.Rule.from_threshold(0.5)


def test_each_value_has_the_figures_of_its_own_rows(scored):
    y, scores = scored(shift=1)
    site = np.array(["a", "b", None], dtype=object)[np.arange(2_000) % 3]
    result = isocost.assess(y, scores, data={"site": site}, breakdown="site")
    assert [each.value for each in result.breakdowns["site"].slices] == ["a", "b", None]
    for each in result.breakdowns["site"].slices:
        truth, decided, default = (
            column[site == each.value] for column in (y, result.decisions, scores > 0.5)
        )
        recall = isocost.wilson_interval(decided[truth == 1].sum(), truth.sum())
        assert each.figures["learned"]["recall[1]"].to_dict() == pytest.approx(recall.to_dict())
        assert each.gain.value == pytest.approx((decided == truth).mean() - (default == truth).mean())
        assert each.rows == len(truth)
    assert result.breakdown_frame()["group"].unique().sort().to_list() == [None, "a", "b"]
    json.dumps(result.to_dict(), allow_nan=False)


def test_a_site_whose_scores_are_off_is_pointed_out(scored):
    (y, scores), site = scored(12_000), np.arange(12_000) % 12
    scores = expit(logit(scores) - 2.0 * (site == 3))
    found = isocost.check(HALF, y, scores, data={"site": site}, breakdown="site", baseline=0.3)
    slices = found.breakdowns["site"].slices
    assert (slices[3].differs["recall[1]"], slices[3].harmed) == (-1, True)
    assert sum(bool(each.differs) or each.harmed for each in slices) <= 2


def test_chance_alone_seldom_marks_any_of_many_uneven_groups(scored):
    def marked(seed):
        site = np.random.default_rng(seed + 1_000).zipf(1.6, 800).clip(max=12)
        found = isocost.check(HALF, *scored(800, 0.1, seed=seed), data={"site": site}, breakdown="site")
        return any(each.differs or each.harmed for each in found.breakdowns["site"].slices)

    assert sum(map(marked, range(30))) <= 1


def test_requirements_over_a_column_have_intervals_that_cover(scored):
    require = ["gap(rate, site) <= 0.05", "ratio(rate, site) >= 0.8", "recall >= 0.5 in each site"]
    y, scores = scored(200_000)
    truths, covered = [0, 1, (scores[y == 1] >= 0.5).mean()], []
    for seed in range(40):
        data = {"site": np.arange(900) % 3}
        found = isocost.check(
            HALF, *scored(900, seed=seed + 1), data=data, require=require
        ).learned.requirements
        covered.append([e.value.low <= truth <= e.value.high for e, truth in zip(found, truths, strict=True)])
    assert (np.mean(covered, axis=0) >= 0.92).all()


def test_a_real_gap_fails_beyond_chance(scored):
    (y, scores), site = scored(4_000), np.arange(4_000) % 2
    scores = expit(logit(scores) + 2.0 * site)
    result = isocost.check(HALF, y, scores, data={"site": site}, require="gap(rate, site) <= 0.05")
    (gap,) = result.learned.requirements
    assert gap.value.value == pytest.approx((scores[1::2] >= 0.5).mean() - (scores[::2] >= 0.5).mean())
    assert (result.passed, gap.within_chance, list(result.breakdowns)) == (False, False, ["site"])


def test_a_column_with_too_many_values_is_refused(scored):
    with pytest.raises(isocost.InputError, match=r"2,000 values.*bands"):
        isocost.assess(*scored(), data={"id": np.arange(2_000)}, breakdown="id")
