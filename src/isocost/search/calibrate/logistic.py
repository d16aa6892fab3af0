"""Bayesian model averaging over logistic regressions that share a design and differ in their priors.

It assumes that the counts are binomial. Platt, beta or quadratic scaling is a column or two of the design,
and a prior that frees only those. The evidence is Laplace's: see `laplace`.
"""

import numpy as np

from isocost.base.arrays import Floats
from isocost.base.records import record
from isocost.inputs.scores import expit, logit
from isocost.search.calibrate.evidence import curve_variances
from isocost.search.calibrate.laplace import Expansion, Posterior, fit_posterior

_QUADRATURE = np.polynomial.hermite_e.hermegauss(5)


@record
class LogisticModels:
    """The evidence for each model, and the normal posterior of its coefficients."""

    log_evidence: Floats
    means: Floats  # (models, columns)
    covariances: Floats

    def average(self, design: Floats, weights: Floats) -> Floats:
        """The log odds of the mean probability in each row of `design`, by Gauss-Hermite quadrature."""
        used, (nodes, node_weights) = weights > 0, _QUADRATURE
        sd = np.sqrt(curve_variances(design, self.covariances[used]))
        draws = (self.means[used] @ design.T + nodes[:, None, None] * sd).clip(-200, 200)
        yes, no = (node_weights @ (weights[used] @ expit(each)) for each in (draws, -draws))
        log_odds: Floats = np.log(yes / no)
        return log_odds


def fit_logistic(design: Floats, counts: Floats, prior_mean: Floats, prior_sd: Floats) -> LogisticModels:
    """From (2, points) `counts` of no and yes, a (points, columns) `design` and (models, columns) priors."""
    yes, totals, columns = counts[1], counts.sum(axis=0), design.shape[1]
    above_rounding, lines = 1 + 1e-12 * np.eye(columns), design.T.copy()

    def expansion(at: Floats, loss: Floats, residuals: Floats, curvatures: Floats) -> Expansion:
        hessians = (lines * curvatures[:, None]) @ design * above_rounding
        return Expansion(at, loss, residuals @ design, hessians, np.empty((len(at), 0, 0, 0)))

    def expand(at: Floats) -> Expansion:
        log_odds = at @ design.T
        divisors = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
        chances = np.exp(np.maximum(log_odds - divisors, -200))
        expected = chances * totals
        return expansion(at, divisors @ totals - log_odds @ yes, expected - yes, expected * (1 - chances))

    # Start from weighted least squares on the share of yes among neighbours, which halves the steps.
    nearby_yes, nearby = (np.convolve(each, np.ones(len(yes) // 12 | 1), "same") for each in (yes, totals))
    shares = ((nearby_yes + 0.2) / (nearby + 0.4))[None]
    curvatures = totals * shares * (1 - shares)
    residuals = totals * shares - yes - curvatures * logit(shares)
    start = Posterior(
        expansion(np.zeros((1, columns)), np.zeros(1), residuals, curvatures), prior_sd, prior_mean
    )
    posterior = fit_posterior(expand, expand(start.mean), prior_sd, prior_mean)
    # The mean lies off the mode. Without this skew, uncertainty about a rare class would count twice.
    chances, covariances = expit(posterior.near.at @ design.T), posterior.covariance
    third = chances * (1 - chances) * (1 - 2 * chances) * totals * curve_variances(design, covariances)
    skew = np.vecdot(covariances, (third @ design)[:, None]) / 2
    return LogisticModels(posterior.log_evidence, posterior.mean - skew, covariances)
