"""What holds for every rule, whatever the scores and options."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import isocost
from tests import twins


def awkward_problem(rng):
    classes, rows = int(rng.choice([2, 2, 3, 6])), int(rng.choice([6, 12, 60, 400]))
    y, scores = twins.class_rows(rng, rows, classes, ties=rng.random() < 0.3)
    flaw = rng.choice(["none", "none", "constant", "one-hot", "separable", "inverted", "absent", "extreme"])
    scores = {
        "constant": np.full_like(scores, 1 / classes),
        "one-hot": np.eye(classes)[scores.argmax(axis=1)],
        "separable": (scores + 2 * np.eye(classes)[y]) / 3,
        "inverted": scores[:, ::-1],
    }.get(flaw, scores)
    y = np.minimum(y, classes - 2) if flaw == "absent" else y
    kind = str(rng.choice(["probability", "logit", "raw"][: 3 if classes == 2 else 2]))
    if kind != "probability":
        with np.errstate(divide="ignore"):
            scores = np.log(scores) * (3_000 if flaw == "extreme" else 1)
    if classes == 2 and (kind == "raw" or rng.random() < 0.5):
        scores = scores[:, 1] if kind == "probability" else scores[:, 1] - scores[:, 0]
    options = {"kind": kind, "positive": 1, "classes": list(range(classes))}
    options["objective"] = twins.objective_for(rng.choice(twins.OBJECTIVES), classes, rng)[0]
    extras = {
        "sample_weight": rng.integers(0, 4, rows) + (np.arange(rows) < classes),
        "groups": np.arange(rows) // 2,
        "priors": rng.dirichlet(np.ones(classes)).tolist() if flaw != "absent" else None,
        "trained_priors": rng.dirichlet(np.ones(classes)).tolist(),
        "require": "recall[0] >= 0.7",
    }
    options |= {name: value for name, value in extras.items() if rng.random() < 0.25}
    if rng.random() < 0.15:
        cells = rng.integers(0, 5, (classes, 3)).astype(object)
        cells[1, 0] = rng.choice(["amount", "7"])
        options["objective"] = isocost.Costs(cells, range(classes), [0, "review", "decline"])
    return (
        y,
        scores.astype(rng.choice([np.float32, np.float64])),
        {"amount": rng.lognormal(size=rows)},
        options,
    )


@pytest.mark.filterwarnings("error")
@settings(max_examples=200)
@given(st.integers(0, 10**6), st.sampled_from(["auto", "auto", "ascent", "paper", "exact"]))
def test_a_saved_rule_reaches_its_reported_value_on_any_rows(tmp_path_factory, seed, method):
    y, scores, data, options = awkward_problem(np.random.default_rng(seed))
    try:
        result = isocost.assess(y, scores, data=data, method=method, cv=2, work_limit=1e5, **options)
    except isocost.InputError as refusal:
        known = ("meets recall", "no way to meet", "need probabilities", "ascent")
        known += ("another order", "against the labels")
        assert any(reason in str(refusal) for reason in known)  # noqa: PT017
        return
    json.dumps(result.to_dict(), allow_nan=False)
    assert str(result)
    path = tmp_path_factory.getbasetemp() / "contract.json"
    result.rule.save(path)
    rule = isocost.load(path)
    decided = rule.predict(scores, data).tolist()
    assert decided == result.rule.predict(scores, data).tolist()
    assert decided[3:4] == rule.predict(scores[3:4], {"amount": data["amount"][3:4]}).tolist()
    same = {name: options.get(name) for name in ("sample_weight", "priors", "objective")}
    assert isocost.check(rule, y, scores, data=data, **same).learned.value.value == pytest.approx(rule.value)
    if options["kind"] != "raw":
        assert rule.predict_proba(scores).sum(axis=1) == pytest.approx(1)


def test_the_scale_of_the_weights_does_not_move_a_correction_for_the_trained_mix():
    rng = np.random.default_rng(0)
    y, scores = rng.random(400) < 0.1, rng.random(400)
    options = {"trained_priors": [0.5, 0.5], "method": "exact"}
    rules = [isocost.tune(y, scores, sample_weight=np.full(400, w), **options) for w in (1, 1e-6)]
    assert rules[0].record.default_value == pytest.approx(rules[1].record.default_value)
