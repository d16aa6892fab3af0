"""The pieces of the default method, against independent references."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from isocost.search.auto.expected import Forecast, _probed_slopes, _slopes
from isocost.search.calibrate.curve import fit_curve
from isocost.search.calibrate.descent import QuasiNewton, Slope, descend
from isocost.search.calibrate.rows import read_rows
from isocost.search.calibrate.support import design_effect
from isocost.search.problem.reading import read_problem
from tests.search.auto.calibration_cases import calibrated, distorted


def test_descent_finds_the_minimum_of_a_skewed_bowl():
    rng = np.random.default_rng(0)
    root, target = rng.normal(size=(20, 8)) * np.logspace(0, 2, 8), rng.normal(size=20)

    def measure(place):
        return Slope(np.square(root @ place - target).sum() / 2, root.T @ (root @ place - target))

    found, _ = descend(measure, np.zeros(8), QuasiNewton(np.square(root).sum(axis=0)), 1e-12)
    assert found == pytest.approx(np.linalg.lstsq(root, target)[0], abs=1e-5)


def curve_fit(rows, classes):
    y, truth = calibrated(rows, classes)
    read = read_rows(read_problem(y, distorted(truth), classes=range(classes)), np.arange(classes))
    return read.blocks[0], fit_curve(read, np.zeros(classes))


def penalised_loss(block, fit, parameters, weights):
    start, bends = fit.shapes.at(block)
    log = log_softmax(start + np.tensordot(parameters[:4], bends, 1) + parameters[4:, None], axis=0)
    ridge = 0.4 * np.square(parameters[:4]).sum() + 2 * np.square(parameters[4:]).sum()
    return ridge / 2 - log[block.codes, np.arange(len(block))] @ weights, log


def test_the_curve_has_the_least_penalised_loss():
    block, fit = curve_fit(300, 4)
    best = minimize(lambda at: penalised_loss(block, fit, at, block.weights)[0], np.zeros(8))
    assert penalised_loss(block, fit, fit.parameters, block.weights)[0] < best.fun + 0.25


def test_one_newton_step_stands_in_for_leaving_a_row_out():
    block, fit = curve_fit(100, 3)
    fitted, left_out = (
        log_softmax(log, axis=0) for log in (fit.log_scores(block), fit.left_out(block, 1)[1])
    )

    def refit(weights):
        best = minimize(lambda at: penalised_loss(block, fit, at, weights)[0], fit.parameters)
        return penalised_loss(block, fit, best.x, weights)[1]

    rows = np.arange(12)
    exact = np.array([refit(np.arange(100) != row)[:, row] for row in rows]).T - refit(np.ones(100))[:, rows]
    assert np.abs((left_out - fitted)[:, rows] - exact).sum() < 0.25 * np.abs(exact).sum()


@pytest.mark.parametrize("objective", ["macro_f1", "mcc", "kappa", "quadratic_kappa", "f2"])
def test_slopes_agree_with_small_changes(objective):
    goal = read_problem(*calibrated(50, 4), objective=objective, positive=1).objective
    confusion = np.random.default_rng(0).integers(1, 30, (4, 4)) + 60.0 * np.eye(4)
    exact, probed = (
        each - each[:, :1] for each in (_slopes(goal, confusion), _probed_slopes(goal, confusion))
    )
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
    assert design_effect(residuals, np.ones(5_000), np.arange(5_000) // 10) == pytest.approx(copies, rel=0.15)
