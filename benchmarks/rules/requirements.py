"""Requirements: the gap to brute force, guarantees beside MAPIE's, and the time that they add.

python -m benchmarks.rules.requirements [gap] [coverage] [speed]
"""

import argparse
import warnings

import numpy as np
from scipy import special, stats

import isocost
from benchmarks.harness import binary_scores, class_scores, duration, print_header, print_row, timed_warm
from tests.twins import class_rows, every_weighting

CONFIDENCE, SHARE, SEPARATION = 0.9, 0.3, 2.0


def gap(problems=100):
    """Three classes and 40 rows, where every labelling that class weights can give is enumerated."""
    tests = {
        "recall[0] >= 0.9": lambda y, d: (d[:, y == 0] == 0).mean(axis=1) >= 0.9,
        "precision[1] >= 0.8": lambda y, d: (
            (d[:, y == 1] == 1).sum(axis=1) >= np.maximum(0.8 * (d == 1).sum(axis=1) - 1e-9, 1)
        ),
        "rate[2] <= 0.15": lambda y, d: (d == 2).mean(axis=1) <= 0.15,
    }
    cases = [class_rows(np.random.default_rng(1_000 + seed), 40, 3) for seed in range(problems)]
    labellings = [every_weighting(scores) for _, scores in cases]
    print_header(
        "Requirements", "Feasible for weights", "Found", "As accurate or more", "Mean shortfall in accuracy"
    )
    for require in [*([text] for text in tests), list(tests)]:
        gaps = []
        for (y, scores), decided in zip(cases, labellings, strict=True):
            feasible = np.all([tests[text](y, decided) for text in require], axis=0)
            if feasible.any():
                rule = attempt(y, scores, require=require, method="ascent")
                gaps.append(
                    np.nan if rule is None else (decided[feasible] == y).mean(axis=1).max() - rule.value
                )
        found = np.array(gaps)[~np.isnan(gaps)]
        print_row(
            ", ".join(require), len(gaps), len(found), (found < 1e-9).sum(), f"{found.clip(0).mean():.4f}"
        )


def attempt(y, scores, **options):
    try:
        return isocost.tune(y, scores, **options)
    except isocost.InfeasibleError:
        return None


def true_rates(threshold):
    cut = (special.logit(threshold) - special.logit(SHARE)) / SEPARATION + SEPARATION / 2
    recall, fpr = stats.norm.sf(cut - SEPARATION), stats.norm.sf(cut)
    return {"recall": recall, "fpr": fpr, "precision": SHARE * recall / (SHARE * recall + (1 - SHARE) * fpr)}


def mapie_threshold(y, scores, measure, level, other, procedure):
    from mapie.risk_control import BinaryClassificationController

    controller = BinaryClassificationController(
        lambda p: np.column_stack([1 - p, p]), measure, level, CONFIDENCE, other, fwer_method=procedure
    )
    return controller.calibrate(scores, y).best_predict_param


def our_threshold(y, scores, measure, level, other):
    require = f"{measure} {'<=' if measure == 'fpr' else '>='} {level}"
    costs = isocost.Costs([[0, 1], [1e-6 if other == "fpr" else 1e6, 0]], [0, 1])  # only `other` matters
    rule = attempt(y, scores, objective=costs, require=require, confidence=CONFIDENCE, method="exact")
    return rule and rule.threshold


def coverage(runs=1_000):
    """Calibrated binormal scores, so true rates are known. A refusal counts as flagging none, or all."""
    print_header("Guarantee", "Rows", "Tool", "Refused", "Guarantee held", "Mean of the other rate")
    for measure, level, other in [
        ("recall", 0.9, "fpr"),
        ("fpr", 0.05, "recall"),
        ("precision", 0.85, "recall"),
    ]:
        for rows in (500, 5_000):
            tools = {
                "isocost": our_threshold,
                "MAPIE, default": lambda *given: mapie_threshold(*given, "bonferroni_holm"),
                "MAPIE, fixed sequence": lambda *given: mapie_threshold(*given, "fixed_sequence"),
            }
            for name, tool in list(tools.items())[: 2 if measure == "precision" else 3]:
                found = [tool(*binormal(rows, seed), measure, level, other) for seed in range(runs)]
                rates = true_rates(np.array([threshold for threshold in found if threshold is not None]))
                refused = runs - len(rates[measure])
                broken = (rates[measure] > level if measure == "fpr" else rates[measure] < level).sum()
                kept = (rates[other].sum() + refused * (other == "fpr")) / runs
                print_row(
                    f"{measure} {level}",
                    f"{rows:,}",
                    name,
                    refused,
                    f"{1 - broken / runs:.1%}",
                    f"{other} {kept:.3f}",
                )
    many_class_coverage(300)


def binormal(rows, seed):
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < SHARE).astype(int)
    evidence = rng.normal(size=rows) + SEPARATION * y
    return y, special.expit(SEPARATION * (evidence - SEPARATION / 2) + special.logit(SHARE))


def many_class_coverage(runs, rows=3_000):
    y, scores = class_scores(runs * rows + 500_000, 3, seed=5, skewed=True)
    (y_new, new), recalls = (y[runs * rows :], scores[runs * rows :]), []
    for part in np.arange(runs * rows).reshape(runs, rows):
        rule = attempt(y[part], scores[part], require="recall[2] >= 0.9", confidence=CONFIDENCE)
        recalls += [] if rule is None else [(rule.predict(new[y_new == 2]) == 2).mean()]
    held = f"{1 - (np.array(recalls) < 0.9).sum() / runs:.1%}"
    print_row(
        "recall 0.9, 3 classes",
        f"{rows:,}",
        "isocost",
        runs - len(recalls),
        held,
        f"its recall {np.mean(recalls):.3f}",
    )


def speed():
    print_header("Scores", "Method", "Requirement", "Without", "With")
    two = ["recall >= 0.95", "precision >= 0.9"]
    many = ["recall[0] >= 0.95", ["recall[0] >= 0.95", "precision[1] >= 0.9"]]
    for rows, classes, method in [
        (10**4, 1, "exact"),
        (10**6, 1, "exact"),
        (10**7, 1, "exact"),
        (10**6, 1, "auto"),
        (300, 3, "auto"),
        (10**5, 10, "auto"),
        (10**6, 10, "auto"),
    ]:
        y, scores = binary_scores(rows) if classes == 1 else class_scores(rows, classes)
        plain = timed_warm(lambda: isocost.tune(y, scores, method=method), seconds=0.3)[0]
        for require in two if classes == 1 else many:
            slower = timed_warm(lambda: isocost.tune(y, scores, method=method, require=require), seconds=0.3)[
                0
            ]
            text = require if isinstance(require, str) else ", ".join(require)
            print_row(f"{rows:,} × {classes}", method, text, duration(plain), f"{slower / plain:.1f}×")


def main():
    parts = {part.__name__: part for part in (gap, coverage, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    warnings.simplefilter("ignore")
    for name in parser.parse_args().parts:
        parts[name]()


if __name__ == "__main__":
    main()
