"""The pieces of the default method, against independent references."""

import numpy as np
import pytest
from scipy.special import expit, log_softmax, logit, logsumexp

from isocost.goal.expected import Forecast
from isocost.goal.objectives import Objective
from isocost.inputs.rows import Rows
from isocost.search.calibrate.blocks import Block
from isocost.search.calibrate.descent import QuasiNewton, Slope, descend
from isocost.search.calibrate.logistic import weigh_accounts
from isocost.search.calibrate.matrix import _LEAST_CHANCE, _Part, _Regression
from isocost.search.calibrate.quadratic import Quadratic
from isocost.search.problem.reading import read_problem
from isocost.search.problem.worth import design_effect
from tests.search.auto.calibration_cases import calibrated


def test_descent_finds_the_minimum_of_a_skewed_bowl():
    rng = np.random.default_rng(0)
    root, target = rng.normal(size=(20, 8)) * np.logspace(0, 2, 8), rng.normal(size=20)

    def measure(place):
        return Slope(np.square(root @ place - target).sum() / 2, root.T @ (root @ place - target))

    found, _ = descend(
        measure, np.zeros(8), QuasiNewton(1 / np.square(root).sum(axis=0)[:, None, None]), 1e-12
    )
    assert found == pytest.approx(np.linalg.lstsq(root, target)[0], abs=1e-5)


def test_accounts_agree_with_integrating_over_their_priors():
    rng = np.random.default_rng(0)
    design = np.column_stack([np.ones(60), rng.normal(size=60)])
    yes = rng.binomial(2, expit(design @ [-1, 1.4]))
    priors, centres, doubts = (
        np.full(3, 1 / 3),
        np.tile([0.0, 1.0], (3, 1)),
        np.array([[0, 0], [1, 0], [1, 0.5]]),
    )
    accounts, evidence = weigh_accounts(design, np.array([2.0 - yes, yes]), priors, centres, doubts)
    draws = centres[:, None] + doubts[:, None] * rng.normal(size=(20_000, 2))
    log_odds = draws @ design.T
    likelihoods = log_odds @ yes - 2 * np.logaddexp(0, log_odds).sum(axis=2)
    assert evidence == pytest.approx(logsumexp(likelihoods, axis=1) - np.log(20_000), abs=0.1)
    weights, places = np.exp(likelihoods - logsumexp(likelihoods)), np.array([[1, -4.0], [1, 0], [1, 2]])
    mean = np.einsum("ad,adp->p", weights, expit(draws @ places.T))
    assert accounts.log_odds(places) == pytest.approx(logit(mean), abs=0.1)


def test_beliefs_under_another_prior_are_those_of_a_normal_model():
    rng = np.random.default_rng(0)
    root, target, place = rng.normal(size=(12, 5)), rng.normal(size=12), rng.normal(size=5)
    errors, hessian = root @ place - target, root.T @ root
    loss = Quadratic(errors @ errors / 2, root.T @ errors, hessian[:2], hessian[2:, 2:])
    beliefs = loss.beliefs(place, np.array([[0.5, 2.0]]), np.array([0.7]))
    prior = np.diag(np.square([0.5, 2.0, 0.7, 0.7, 0.7]))
    spread = root @ prior @ root.T + np.eye(12)
    assert np.append(beliefs.bends, beliefs.biases) == pytest.approx(
        prior @ root.T @ np.linalg.solve(spread, target)
    )
    assert beliefs.evidence[0] == pytest.approx(
        -(target @ np.linalg.solve(spread, target) + np.linalg.slogdet(spread)[1]) / 2
    )


def test_one_newton_step_stands_in_for_leaving_a_row_out():
    y, truth = calibrated(80, 4)
    log = np.log(truth.T).astype(np.float32)
    features = np.column_stack([log.T - log.mean(), np.ones(80, np.float32)])

    def path(weights):
        block = Block(log, y, weights.astype(np.float32), np.ones(80, np.float32))
        return _Regression([_Part(block, log, features)]).path()

    def losses(flat):
        chances = np.exp(log_softmax(log + flat.reshape(4, -1) @ features.T, axis=0))
        return -np.log(chances[y, np.arange(80)] + _LEAST_CHANCE)

    fits, held_out = path(np.ones(80))
    exact = sum(losses(path(np.arange(80) != row)[0][0])[row] for row in range(80))
    assert abs(held_out[0, -1] - exact) < 0.25 * (exact - losses(fits[0]).sum())


@pytest.mark.parametrize("objective", ["macro_f1", "mcc", "kappa", "quadratic_kappa", "f2"])
def test_slopes_agree_with_small_changes(objective):
    goal = read_problem(*calibrated(50, 4), objective=objective, positive=1).objective
    confusion = np.random.default_rng(0).integers(1, 30, (4, 4)) + 60.0 * np.eye(4)
    by_probing = type("Probed", (Objective,), {"value": staticmethod(goal.value)})(
        "", goal.classes, goal.actions
    )
    exact, probed = (each - each[:, :1] for each in (goal.slopes(confusion), by_probing.slopes(confusion)))
    assert exact / np.abs(exact).max() == pytest.approx(probed / np.abs(probed).max(), abs=0.02)


@pytest.mark.parametrize("dense", [False, True])
def test_a_forecast_decides_and_counts_like_plain_products(dense):
    rng = np.random.default_rng(0)
    chances, weights = calibrated(300, 40)[1].astype(np.float32), rng.random(300)
    gains = np.diag(1 + rng.random(40)) + 0.1 * rng.random((40, 40) if dense else 40)
    forecast = Forecast(chances, weights)
    decisions = forecast.decide(gains)
    assert np.array_equal(decisions, (chances @ gains).argmax(axis=1))
    assert forecast.confusion(decisions, 40) == pytest.approx(
        (chances.T * weights) @ np.eye(40)[decisions], rel=1e-4
    )


@pytest.mark.parametrize("copies", [1, 5])
def test_the_design_effect_counts_copies(copies):
    residuals = np.random.default_rng(0).normal(size=(2, 5_000 // copies)).repeat(copies, axis=1)
    assert design_effect(residuals, Rows(5_000, groups=np.arange(5_000) // 10)) == pytest.approx(
        copies, rel=0.15
    )
