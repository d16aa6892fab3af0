"""Several logistic regressions of one table, which differ in their priors, weighed by their evidence."""

from dataclasses import dataclass

import numpy as np

from isocost.base.arrays import Flags, Floats
from isocost.inputs.scores import expit, logit
from isocost.search.calibrate.evidence import posterior

_MOST_STEPS = 60
_TOLERANCE = 0.1  # in nats
_HOPELESS = 12.0  # an account this many nats behind, after all that a step may gain, need not converge
# A normal posterior lets a fitted curve turn back far from the rows, which no true one does. This many
# log odds is the most that its standard deviation counts for.
_MOST_DOUBT = 2.0
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(5)


@dataclass(frozen=True, eq=False)
class Accounts:
    """Normal beliefs about the amount of each shape in the log odds, one for each account."""

    weights: Floats
    means: Floats  # (accounts, shapes)
    covariances: Floats

    def log_odds(self, shapes: Floats, among: slice = slice(None)) -> Floats:
        """Those of the mean probability, where the shapes have these (places, shapes) values."""
        variances = ((shapes @ self.covariances[among]) * shapes).sum(axis=2).clip(0)
        doubts = np.sqrt(variances / (1 + variances / _MOST_DOUBT**2))
        draws = (self.means[among] @ shapes.T + _NODES[:, None, None] * doubts).clip(-200, 200)
        against = expit(-draws)
        weights = np.outer(_NODE_WEIGHTS, self.weights[among]).ravel()
        upper, lower = (
            weights @ each.reshape(len(weights), -1) for each in (against * np.exp(draws), against)
        )
        log_odds: Floats = np.log(upper / lower)
        return log_odds


def weigh_accounts(
    design: Floats, counts: Floats, priors: Floats, centres: Floats, doubts: Floats
) -> tuple[Accounts, Floats]:
    """The beliefs after seeing (2, points) `counts` of no and yes, and each account's log evidence.

    `design` is (points, shapes). Beforehand an account has its weight in `priors`, and its amounts of the
    shapes are independent, with these (accounts, shapes) `centres` and standard deviations.
    """
    regression = _Regression(design, counts[1], counts.sum(axis=0), centres, doubts)
    places = regression.start()
    losses, chances = regression.measure(places)
    for _ in range(_MOST_STEPS):
        hessians, gradients = regression.hessians(chances), regression.gradients(places, chances)
        steps = np.linalg.solve(hessians, gradients[..., None])[..., 0]
        promises = (steps * gradients).sum(axis=1)
        if not (moving := (promises > _TOLERANCE) & (losses - 2 * promises < losses.min() + _HOPELESS)).any():
            break
        places, losses, chances = regression.stepped(places, steps, losses, moving)
    evidence = promises / 2 - losses - np.linalg.slogdet(hessians)[1] / 2
    covariances = np.linalg.inv(hessians) * regression.scales
    means = centres + doubts * (places - steps) - regression.skew(chances, covariances)
    return Accounts(posterior(evidence + np.log(priors)), means, covariances), evidence


class _Regression:
    """A place holds the amounts in standard deviations from the centre, so that a doubt may be zero."""

    def __init__(self, design: Floats, yes: Floats, totals: Floats, centres: Floats, doubts: Floats) -> None:
        self.design, self.yes, self.totals, self.doubts = design, yes, totals, doubts
        self.offsets, self.scales = centres @ design.T, doubts[:, :, None] * doubts[:, None]

    def start(self) -> Floats:
        """The best fit to the share of yes among neighbouring points, which no wild score can mislead."""
        window = np.ones(len(self.yes) // 12 | 1)
        yes, totals = (np.convolve(each, window, "same") for each in (self.yes, self.totals))
        shares = (yes + 0.2) / (totals + 0.4)
        pulls = (logit(shares) - self.offsets) * shares * (1 - shares) * self.totals
        gradients = (pulls + self.yes - shares * self.totals) @ self.design * self.doubts
        return np.linalg.solve(self.hessians(shares[None]), gradients[..., None])[..., 0]

    def measure(self, places: Floats) -> tuple[Floats, Floats]:
        """Each account's penalised loss, and its probabilities."""
        log_odds = (places * self.doubts) @ self.design.T + self.offsets
        divisors = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
        losses = divisors @ self.totals - log_odds @ self.yes + (places * places).sum(axis=1) / 2
        return losses, np.exp(np.maximum(log_odds - divisors, -200))

    def gradients(self, places: Floats, chances: Floats) -> Floats:
        return (chances * self.totals - self.yes) @ self.design * self.doubts + places

    def hessians(self, chances: Floats) -> Floats:
        information = (self.design.T * (chances * (1 - chances) * self.totals)[:, None]) @ self.design
        hessians: Floats = information * self.scales * (1 + 1e-12 * np.eye(self.design.shape[1]))
        return hessians + np.eye(self.design.shape[1])

    def stepped(self, places: Floats, steps: Floats, losses: Floats, moving: Flags) -> tuple[Floats, ...]:
        """Each account shortens its own step until its loss falls."""
        steps = steps * moving[:, None]
        for _ in range(_MOST_STEPS):
            reached, chances = self.measure(places - steps)
            if not (overshot := moving & (reached > losses)).any():
                break
            steps[overshot] /= 4
        return places - steps, reached, chances

    def skew(self, chances: Floats, covariances: Floats) -> Floats:
        """How far the mean lies from the mode. Without it, doubt about a rare class would count twice."""
        variances = ((self.design @ covariances) * self.design).sum(axis=2)
        variances /= 1 + variances / _MOST_DOUBT**2
        third = chances * (1 - chances) * (1 - 2 * chances) * self.totals * variances
        skew: Floats = (covariances @ (third @ self.design)[..., None])[..., 0] / 2
        return skew
