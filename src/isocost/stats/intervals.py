"""Confidence intervals for shares, for means over rows, and for any metric of a confusion matrix.

The unit that was sampled is the row, or the group when there are groups. A row's weight says how much it
counts, not how often it was seen, so scaling all weights changes no interval. Inputs are codes and checked
numbers: `groups` holds one integer from 0 up for each row.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from isocost.base.arrays import Array, Floats, Ints
from isocost.base.errors import InputError
from isocost.base.text import json_number, number
from isocost.stats.replicates import Decisions, Metric

_UNBOUNDED = (-np.inf, np.inf)


@dataclass(frozen=True)
class Interval:
    """A figure and its two-sided confidence interval. What the rows cannot tell is NaN or infinite.

    Examples
    --------
    >>> print(wilson_interval(870, 1000))
    0.87 (0.8477 to 0.8894)
    """

    value: float
    low: float
    high: float
    confidence: float = 0.95

    def __str__(self) -> str:
        if np.isnan(self.value):
            return number(self.value)
        return f"{number(self.value)} ({number(self.low)} to {number(self.high)})"

    def __neg__(self) -> "Interval":
        return Interval(0.0 - self.value, 0.0 - self.high, 0.0 - self.low, self.confidence)

    def times(self, factor: float) -> "Interval":
        """For a positive factor."""
        return Interval(self.value * factor, self.low * factor, self.high * factor, self.confidence)

    def within(self, lowest: float, highest: float) -> "Interval":
        return Interval(self.value, max(self.low, lowest), min(self.high, highest), self.confidence)

    def to_dict(self) -> dict[str, float | None]:
        return {name: json_number(value) for name, value in vars(self).items()}


def check_confidence(confidence: float) -> None:
    if not isinstance(confidence, float | np.floating) or not 0 < confidence < 1:
        raise InputError(f"confidence must lie between 0 and 1, such as 0.95; got {confidence!r}.")


def for_each_of(tests: int, confidence: float = 0.95) -> float:
    """Bonferroni's: the confidence that each of so many intervals needs for all to hold at once."""
    return 1 - (1 - confidence) / tests if tests > 1 else confidence


def wilson_interval(hits: float, rows: float, confidence: float = 0.95) -> Interval:
    """Wilson's score interval for a share.

    Examples
    --------
    >>> print(wilson_interval(20, 20))
    1 (0.8389 to 1)
    """
    _check_share(hits, rows, confidence)
    return _wilson(np.array([hits / rows if rows else np.nan]), np.array([rows], float), confidence)[0]


def exact_interval(hits: float, rows: float, confidence: float = 0.95) -> Interval:
    """The Clopper-Pearson interval for a share. Each end is a one-sided bound at half the error rate.

    Examples
    --------
    >>> round(exact_interval(20, 20, confidence=0.9).low, 3)  # a lower bound at 95%
    0.861
    """
    from scipy import special

    _check_share(hits, rows, confidence)
    tail = (1 - confidence) / 2
    low = special.betaincinv(hits, rows - hits + 1, tail) if hits else 0.0
    high = special.betaincinv(hits + 1, rows - hits, 1 - tail) if hits < rows else 1.0
    return Interval(hits / rows if rows else np.nan, float(low), float(high), confidence)


def share_intervals(
    hits: Array,
    keys: Ints,
    count: int,
    *,
    weights: Floats | None = None,
    counts: Array | None = None,
    groups: Ints | None = None,
    confidence: float = 0.95,
    exact: bool = False,
) -> list[Interval]:
    """For each key from 0 to `count`, the share of its rows that are hits.

    These are Wilson or `exact` intervals on the number of independent rows that would be as informative.
    """
    mass: Any = weights if counts is None else counts * (1.0 if weights is None else weights)
    totals = np.bincount(keys, mass, count).astype(float)
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = np.bincount(keys, hits if mass is None else hits * mass, count) / totals
        sizes = totals if weights is None else totals**2 / np.bincount(keys, mass * weights, count)
        if groups is not None:
            sizes = np.fmin(sizes, _sizes_in_groups(hits, keys, shares, mass, groups, confidence))
    if exact:
        known = zip(np.nan_to_num(shares).clip(0, 1), np.nan_to_num(sizes), strict=True)
        return [exact_interval(share * size, size, confidence) for share, size in known]
    return _wilson(shares, sizes, confidence)


def mean_interval(
    losses: Array, *, weights: Floats | None = None, groups: Ints | None = None, confidence: float = 0.95
) -> Interval:
    """The mean of a loss for each row.

    Losses of 0 and 1 get a Wilson interval. Others get a t interval, stretched towards a long tail.

    Examples
    --------
    >>> print(mean_interval(np.arange(100) < 13))
    0.13 (0.07757 to 0.2098)
    """
    check_confidence(confidence)
    if losses.dtype == bool or ((losses == 0) | (losses == 1)).all():
        keys = np.zeros(len(losses), np.intp)
        return share_intervals(losses, keys, 1, weights=weights, groups=groups, confidence=confidence)[0]
    return _t_interval(losses, weights, groups, confidence, doubt=False)


def mean_difference_interval(
    before: Array,
    after: Array,
    *,
    weights: Floats | None = None,
    groups: Ints | None = None,
    confidence: float = 0.95,
) -> Interval:
    """The mean of ``after - before``, two losses for each of the same rows.

    One imagined change in each direction widens the interval, so that a few lucky rows prove nothing.

    Examples
    --------
    >>> mean_difference_interval(np.arange(100) < 13, np.arange(100) < 10).high > 0
    True
    """
    check_confidence(confidence)
    return _t_interval(np.subtract(after, before, dtype=float), weights, groups, confidence, doubt=True)


def metric_interval(
    metric: Metric,
    actual: Ints,
    decided: Ints,
    shape: tuple[int, int],
    *,
    weights: Floats | None = None,
    groups: Ints | None = None,
    confidence: float = 0.95,
    bounds: tuple[float, float] = _UNBOUNDED,
    random_state: int = 0,
) -> Interval:
    """Any metric of the confusion matrix of `actual` against `decided`.

    Parameters
    ----------
    metric : callable
        Maps a stack of matrices, of shape (..., classes, actions), to an array of shape (...).
    actual, decided : arrays of codes
    shape : (classes, actions)
    bounds : (lowest, highest)
        The values that the metric can take.

    Examples
    --------
    >>> def recall(matrices):
    ...     return matrices[..., 1, 1] / matrices[..., 1, :].sum(axis=-1)
    >>> actual, decided = np.repeat([0, 1, 1], [50, 10, 40]), np.repeat([0, 0, 1], [50, 10, 40])
    >>> print(metric_interval(recall, actual, decided, (2, 2)))
    0.8 (0.67... to 0.89...)
    """
    decisions = Decisions(metric, actual, (decided,), shape, weights)
    return _resampled_interval(decisions, groups, confidence, bounds, random_state)


def metric_difference_interval(
    metric: Metric,
    actual: Ints,
    before: Ints,
    after: Ints,
    shape: tuple[int, int],
    *,
    weights: Floats | None = None,
    groups: Ints | None = None,
    confidence: float = 0.95,
    random_state: int = 0,
) -> Interval:
    """The metric of the decisions `after`, minus that of the decisions `before`, on the same rows.

    The parameters are those of `metric_interval`. Equal decisions give exactly 0, from 0 to 0.
    """
    if np.array_equal(before, after):
        return Interval(0.0, 0.0, 0.0, confidence)
    decisions = Decisions(metric, actual, (before, after), shape, weights)
    return _resampled_interval(decisions, groups, confidence, _UNBOUNDED, random_state)


def t_quantile(freedom: Any, confidence: float) -> Any:
    """How many standard errors a two-sided t interval reaches."""
    if np.ndim(freedom) == 0 and freedom == np.inf:  # the usual case needs no SciPy, which is slow to import
        return NormalDist().inv_cdf((1 + confidence) / 2)
    from scipy import special

    return special.stdtrit(freedom, (1 + confidence) / 2)


def _check_share(hits: float, rows: float, confidence: float) -> None:
    check_confidence(confidence)
    if not 0 <= hits <= rows:
        raise InputError(f"hits must lie between 0 and the number of rows, {rows}; got {hits}.")


def _wilson(shares: Floats, sizes: Floats, confidence: float) -> list[Interval]:
    squared = t_quantile(np.inf, confidence) ** 2
    centres = (shares * sizes + squared / 2) / (sizes + squared)
    reaches = np.sqrt(squared * (sizes * shares * (1 - shares).clip(0) + squared / 4)) / (sizes + squared)
    lows = np.where(shares == 0, 0, centres - reaches).clip(0, 1)
    highs = np.where(shares == 1, 1, centres + reaches).clip(0, 1)
    figures = np.stack([shares, lows, highs], axis=1).tolist()
    return [Interval(share, low, high, confidence) for share, low, high in figures]


def _sizes_in_groups(
    hits: Array, keys: Ints, shares: Floats, weights: Floats | None, groups: Ints, confidence: float
) -> Floats:
    """Korn and Graubard's effective sample size for each key. Without any spread, each group counts once."""
    count = len(shares)
    pairs = groups.astype(np.int64) * count + keys
    if pairs.max(initial=0) < 4 * len(pairs):
        owners = np.arange(pairs.max(initial=0) + 1) % count
    else:
        found, pairs = np.unique(pairs, return_inverse=True)
        owners = found % count
    masses = np.bincount(pairs, weights, len(owners))
    excess = (
        np.bincount(pairs, hits if weights is None else hits * weights, len(owners)) - masses * shares[owners]
    )
    totals, units = np.bincount(owners, masses, count), np.bincount(owners, masses > 0, count)
    variances = np.bincount(owners, excess**2, count) / totals**2 * units / (units - 1)
    stretch = t_quantile(units - 1, confidence) / t_quantile(np.inf, confidence)
    measured = shares * (1 - shares) / (variances * stretch**2)
    return np.where(np.isnan(measured), totals**2 / np.bincount(owners, masses**2, count), measured)


def _t_interval(
    values: Array, weights: Floats | None, groups: Ints | None, confidence: float, *, doubt: bool
) -> Interval:
    mean = float(np.average(values, weights=weights))
    if doubt and not values.any():
        return Interval(0.0, 0.0, 0.0, confidence)
    total = len(values) if weights is None else weights.sum()
    pulls = values - mean if weights is None else (values - mean) * weights
    imagined: Any = 0.0
    if doubt:
        changes = values if weights is None else values * weights
        imagined = 2 * (changes @ changes) / max(int(np.count_nonzero(changes)), 1)
    units = len(values) if weights is None else np.count_nonzero(weights)
    reaches = [_t_reach(pulls, units, imagined, confidence)]
    if groups is not None:
        units = np.count_nonzero(np.bincount(groups, weights))
        reaches.append(_t_reach(np.bincount(groups, pulls), units, imagined, confidence))
    below, above = np.max(reaches, axis=0) / total
    return Interval(mean, float(mean - below), float(mean + above), confidence)


def _t_reach(pulls: Array, units: Any, imagined: float, confidence: float) -> Sequence[float]:
    """How far the sum of `pulls` may be off, downwards and upwards, with Johnson's term for skew."""
    if units < 2:
        return np.inf, np.inf
    squares = pulls * pulls
    variance = squares.sum() * units / (units - 1) + imagined
    if not variance:
        return 0.0, 0.0
    quantile = t_quantile(units - 1, confidence)
    reach, shift = quantile * np.sqrt(variance), (squares @ pulls) / variance * (2 * quantile**2 + 1) / 6
    return reach + max(-shift, 0), reach + max(shift, 0)


def _resampled_interval(
    decisions: Decisions,
    groups: Ints | None,
    confidence: float,
    bounds: tuple[float, float],
    random_state: int,
) -> Interval:
    """The bootstrap suits few rows, the jackknife many classes and groups. Where both run, the wider wins."""
    check_confidence(confidence)
    value, rng = decisions.value, np.random.default_rng(random_state)
    if np.isnan(value):
        return Interval(value, value, value, confidence)
    ends = [value]
    errors = decisions.bootstrap_errors(rng)
    if errors is not None:
        ends.extend(value + np.quantile(errors, [(1 - confidence) / 2, (1 + confidence) / 2]))
    if errors is None or groups is not None:
        error, freedom = decisions.jackknife_error(groups, rng)
        reach = error * t_quantile(freedom, confidence) if freedom > 0 else np.inf
        ends.extend([value - reach, value + reach])
    return Interval(value, float(max(min(ends), bounds[0])), float(min(max(ends), bounds[1])), confidence)
