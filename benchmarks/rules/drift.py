"""`adapt` and `monitor` after shifts of the mix, shifts of the inputs, a broken score column, and no shift.

    python -m benchmarks.rules.drift DATA [PART ...] [--runs N]

The parts are advice, ceiling, quiet, adapt, peers, alarms, unlabelled, labels, speed and large.
DATA holds the folders networks, extra and multilabel. "peers" and "speed" need QuaPy, abstention and
NannyML, from benchmarks/peers-drift.txt; set NML_DISABLE_USAGE_LOGGING=1.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit, logit, softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import isocost
from benchmarks.harness import duration, few, print_header, print_row, sized, timed, timed_warm
from benchmarks.rules import drift_peers as peers
from benchmarks.rules.drift_advice import print_advice, print_ceiling, print_quiet
from benchmarks.rules.quality_scores import standardised
from benchmarks.tasks import read_tasks

TRAINING, LABELLED, UNLABELLED, LEAST_ROWS_TO_GROW = 1_000, 1_000, 2_000, 50


@dataclass(frozen=True)
class Model:
    """`shifted` has the scores of the same rows after a change in the inputs."""

    name: str
    y: np.ndarray
    scores: np.ndarray
    shifted: np.ndarray
    inputs: np.ndarray | None = None

    def split(self, rng):
        """The labelled rows; new rows with their mix; and new rows with a mix from a Dirichlet(0.7)."""
        labelled, pool = np.split(rng.permutation(len(self.y)), [LABELLED])
        sizes = np.bincount(self.y[pool], minlength=self.scores.shape[1])
        mix = rng.dirichlet([0.7] * len(sizes)) * (sizes >= LEAST_ROWS_TO_GROW)
        chances = (mix / np.maximum(sizes, 1))[self.y[pool]]
        return labelled, pool[:UNLABELLED], rng.choice(pool, UNLABELLED, p=chances / chances.sum())

    def mix(self, rows):
        return np.bincount(self.y[rows], minlength=self.scores.shape[1]) / len(rows)


def networks(folder, rng):
    """Their inputs are not at hand, so noise on the logits stands in for worse inputs."""
    for path in sorted(Path(folder, "networks").glob("*.npz")):
        saved = np.load(path)
        log = saved["logits"].astype(float) if "logits" in saved else np.log(saved["probs"] + 1e-12)
        log = log[:, 0] if log.ndim == 3 else log
        if len(log) > 2 * LABELLED:
            noisy = 0.7 * log + 0.5 * log.std() * rng.normal(size=log.shape)
            yield Model(path.stem, saved["y"].astype(int), softmax(log, axis=1), softmax(noisy, axis=1))


def tables(folder, rng):
    """Each input gains noise of half its spread, and an offset."""
    for task in read_tasks(Path(folder, "extra")):
        if len(task.y) < TRAINING + LABELLED + UNLABELLED:
            continue
        rows = rng.permutation(len(task.y))[:10_000]
        train = np.arange(len(rows)) < TRAINING
        X, y = standardised(task.X[rows], train), task.y[rows]
        noisy = X + 0.5 * rng.normal(size=X.shape) + 0.25 * rng.normal(size=X.shape[1])
        for model in few([LogisticRegression(max_iter=200), RandomForestClassifier(40, random_state=0)]):
            model.fit(X[train], y[train])
            kept = ~train & np.isin(y, model.classes_)
            codes = model.classes_.searchsorted(y[kept])
            scores, shifted = model.predict_proba(X[kept]), model.predict_proba(noisy[kept])
            yield Model(task.name, codes, scores, shifted, X[kept])


def broken(scores, rng):
    """One class's score is stuck at its mean."""
    scores, column = scores.copy(), rng.integers(scores.shape[1])
    scores[:, column] = scores[:, column].mean()
    return scores


def one_run(model, rng):
    labelled, same, moved = model.split(rng)
    rule = isocost.tune(model.y[labelled], model.scores[labelled])

    def gain(new, rows, scores):
        return np.mean(new.predict(scores) == model.y[rows]) - np.mean(rule.predict(scores) == model.y[rows])

    is_shifted, power = rng.random((len(same), 1)) < 0.3, rng.choice([0.7, 1.4])
    situations = {
        "a new mix": (moved, model.scores[moved]),
        "no shift": (same, model.scores[same]),
        "shifted inputs": (same, model.shifted[same]),
        "30% of rows shifted": (same, np.where(is_shifted, model.shifted[same], model.scores[same])),
        "a new temperature": (same, softmax(power * np.log(model.scores[same] + 1e-300), axis=1)),
        "a broken column": (same, broken(model.scores[same], rng)),
    }
    found = {}
    for name, (rows, scores) in situations.items():
        new = rule.adapt(scores)
        found[name] = (
            gain(new, rows, scores),
            *(new.adaptation.finding == each for each in ("adapted", "unexplained")),
        )
    known = model.mix(moved) * (model.mix(labelled) > 0)
    return found, gain(rule.with_priors(known / known.sum()), moved, model.scores[moved])


def print_adapt(groups, runs, seed):
    print_header(
        "Scores",
        "New rows",
        "Gain, points",
        "Worst model",
        "Of the true mix's gain",
        "Adapted",
        "Unexplained",
    )
    for group, models in groups.items():
        rng = np.random.default_rng(seed)
        results = [one_run(model, rng) for model in models for _ in range(runs)]
        best = np.reshape([result[1] for result in results], (-1, runs)).mean(axis=1)
        for name in results[0][0]:
            figures = np.array([result[0][name] for result in results])
            gain, adapted, unexplained = figures.mean(axis=0)
            by_model = figures[:, 0].reshape(-1, runs).mean(axis=1)
            won = f"{gain / best.mean():.0%}; median model {np.median(by_model / best):.0%}"
            print_row(
                group,
                name,
                f"{100 * gain:+.2f}",
                f"{100 * by_model.min():+.2f}",
                won if name == "a new mix" else "",
                f"{adapted:.0%}",
                f"{unexplained:.0%}",
            )


def errors_of_one_run(model, rng):
    labelled, same, moved = model.split(rng)
    y, scores = model.y[labelled], model.scores[labelled]
    rule, truth = isocost.tune(y, scores), model.mix(moved)
    watched = isocost.monitor(rule, model.scores[moved])
    mixes = {"isocost": np.array([each.value for each in watched.whole.mix])}
    mixes |= {name: method(y, scores, model.scores[moved]) for name, method in peers.MIX.items()}
    errors = {f"mix: {name}": np.abs(mix - truth).sum() for name, mix in mixes.items()}
    errors["mix: the intervals cover"] = np.mean(
        [
            each.low <= share <= each.high
            for each, share in zip(watched.whole.mix, truth, strict=True)
            if share
        ]
    )
    nanny = peers.nanny(y, scores, rule)
    for name, rows in (("a new mix", moved), ("no shift", same)):
        new = model.scores[rows]
        real, ours = np.mean(rule.predict(new) == model.y[rows]), isocost.monitor(rule, new).estimate
        errors[f"accuracy after {name}: isocost"] = abs(ours.value - real)
        errors[f"accuracy after {name}: NannyML"] = abs(nanny(new) - real)
        errors[f"accuracy after {name}: the interval covers"] = ours.low <= real <= ours.high
    return errors


def print_peers(groups, runs, seed):
    """A peer that fails on a run, as for a class with no labelled rows, takes that run out for all."""
    columns = {}
    for group, models in groups.items():
        rng = np.random.default_rng(seed)
        results = [errors_of_one_run(model, rng) for model in models for _ in range(runs)]
        table = np.array([list(result.values()) for result in results], float)
        table = table[np.isfinite(table).all(axis=1)]
        columns[f"{group}, {len(table)} runs"] = table.mean(axis=0)
    print_header("Mean error", *columns)
    for place, name in enumerate(results[0]):
        print_row(name, *(f"{column[place]:.4f}" for column in columns.values()))


def print_unlabelled(groups, runs, seed):
    """Accuracy on other rows, after tuning with only the mix."""
    sizes, rng = (30, 200, 2_000), np.random.default_rng(seed)
    print_header("Gain in points", *(f"{size:,} rows" for size in sizes), "2,000 labelled rows")

    def gains(model):
        mix, plain = dict(enumerate(model.mix(np.arange(len(model.y))))), model.scores.argmax(axis=1)
        rows = rng.permutation(len(model.y))[:UNLABELLED]
        rules = [isocost.tune(None, model.scores[rows[:size]], priors=mix) for size in sizes]
        rules.append(isocost.tune(model.y[rows], model.scores[rows]))
        rest = np.setdiff1d(np.arange(len(model.y)), rows)
        right = [each[rest] == model.y[rest] for each in (plain, *(r.predict(model.scores) for r in rules))]
        return 100 * (np.mean(right[1:], axis=1) - right[0].mean())

    for name, models in [*((each.name, [each]) for each in groups["networks"]), ("tables", groups["tables"])]:
        print_row(
            name, *(f"{gain:+.2f}" for gain in np.mean([gains(m) for m in models for _ in range(runs)], 0))
        )


def print_labels(folder, runs, seed):
    """Half of a task's rows tune, and the other half is monitored."""
    print_header("Objective", "Mean error", "Mean bias", "The interval covers", "False alarms")
    tasks = [np.load(path) for path in sorted(Path(folder, "multilabel").glob("*.npz"))]
    tasks = [(each["Y"], each["logits"].astype(float)) for each in tasks if "logits" in each]
    rng = np.random.default_rng(seed)
    for objective in ("macro_f1", "micro_f1"):
        found = []
        for y, scores in tasks * runs:
            old, new = np.array_split(rng.permutation(len(y)), 2)
            rule = isocost.tune(y[old], scores[old], multilabel=True, kind="logit", objective=objective)
            result = isocost.monitor(rule, scores[new], y[new])
            real, ours = result.whole.real[0], result.estimate
            found.append(
                [abs(ours.value - real), ours.value - real, ours.low <= real <= ours.high, result.alarm]
            )
        error, bias, covers, alarms = np.mean(found, axis=0)
        print_row(objective, f"{error:.3f}", f"{bias:+.3f}", f"{covers:.0%}", f"{alarms:.0%}")


def simulated(rng, rows, share, trained, signal):
    y = rng.random(rows) < share
    return y, expit(signal * (rng.normal(size=rows) + signal * y) - signal**2 / 2 + logit(trained))


def print_alarms(runs, seed):
    print_header(
        "Positives", "AUC", "Tuning rows", "An alarm in 52 quiet periods", "An alarm as the share doubles"
    )
    rng, periods = np.random.default_rng(seed), np.repeat(np.arange(53), sized(5_000, 100))
    for share, signal, rows in few(
        [
            (0.2, 1.2, 1_000),
            (0.1, 2, 1_000),
            (0.1, 2, 5_000),
            (0.05, 2, 5_000),
            (0.02, 3, 5_000),
            (0.01, 3, 50_000),
        ]
    ):
        quiet = doubled = 0
        for _ in range(runs):
            rule = isocost.tune(*simulated(rng, rows, share, share, signal))
            scores = simulated(rng, len(periods), np.where(periods < 52, share, 2 * share), share, signal)[1]
            *before, last = isocost.monitor(rule, scores, time=periods).periods
            quiet, doubled = quiet + any(each.alarm for each in before), doubled + bool(last.alarm)
        area = isocost.roc_auc(*simulated(rng, sized(200_000, 1_000), 0.5, 0.5, signal))
        print_row(f"{share:.0%}", f"{area:.2f}", f"{rows:,}", f"{quiet / runs:.1%}", f"{doubled / runs:.1%}")


def print_speed(seed):
    print_header("Rows", "Classes", "`adapt`", "QuaPy's EMQ", "`monitor`, 10 periods", "NannyML")
    rng = np.random.default_rng(seed)
    for rows, classes in few([(10_000, 2), (10_000, 10), (1_000_000, 2), (1_000_000, 10)]):

        def draw(size, mix):
            y = rng.choice(classes, size, p=mix)
            return y, softmax(2 * (rng.normal(size=(size, classes)) + 2 * np.eye(classes)[y]), axis=1)

        (y, scores), new = draw(2_000, None), draw(rows, rng.dirichlet([2] * classes))[1]
        rule, periods = isocost.tune(y, scores), np.arange(rows) * 10 // rows
        nanny = peers.nanny(y, scores, rule, periods=10)
        adapt, monitor = (
            timed_warm(job, seconds=0.5)[0]
            for job in (lambda: rule.adapt(new), lambda: isocost.monitor(rule, new, time=periods))
        )
        emq, cbpe = (
            timed(job, seconds=0.5)[0] for job in (lambda: peers.emq(y, scores, new), lambda: nanny(new))
        )
        print_row(
            f"{rows:,}",
            classes,
            duration(adapt),
            f"{emq / adapt:.1f}×",
            duration(monitor),
            f"{cbpe / monitor:.1f}×",
        )


def print_large(seed):
    """10⁸ rows in Parquet, through the command."""
    rng = np.random.default_rng(seed)
    peak = "import resource; print(resource.getrusage(0).ru_maxrss >> 10, file=sys.stderr)"
    with tempfile.TemporaryDirectory() as folder:
        y, scores = simulated(rng, sized(50_000, 1_000), 0.05, 0.05, 2)
        isocost.tune(y, pl.Series("score", scores)).save(rule := Path(folder, "rule.json"))
        (live := Path(folder, "live")).mkdir()
        for week in range(sized(50, 2)):
            scores = simulated(rng, sized(2_000_000, 1_000), 0.05, 0.05, 2)[1].astype(np.float32)
            pl.DataFrame({"score": scores}).with_columns(week=week).write_parquet(live / f"{week:02}.parquet")
        script, start = (
            f"import sys; from isocost.cli.app import run; run(sys.argv[1:]); {peak}",
            time.perf_counter(),
        )
        done = subprocess.run(
            [sys.executable, "-c", script, "monitor", rule, live, "--time", "week"],
            capture_output=True,
            text=True,
            check=True,
        )
        print_header("`isocost monitor` on Parquet", "Time", "Peak memory")
        print_row(
            "10⁸ rows, 50 periods", duration(time.perf_counter() - start), f"{done.stderr.split()[-1]} MB"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("tables", nargs="*", default=["advice", "ceiling", "quiet"])
    parser.add_argument(
        "--runs", type=int, default=2, help="for each model; ten times as many where generated"
    )
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if {"advice", "adapt", "peers", "unlabelled"} & set(options.tables):
        rng = np.random.default_rng(options.seed)
        groups = {"networks": list(networks(options.data, rng)), "tables": list(tables(options.data, rng))}
    jobs = {
        "advice": lambda: print_advice(groups, options.runs, options.seed),
        "ceiling": lambda: print_ceiling(options.runs, options.seed),
        "quiet": lambda: print_quiet(options.runs, options.seed),
        "adapt": lambda: print_adapt(groups, options.runs, options.seed),
        "peers": lambda: print_peers(groups, options.runs, options.seed),
        "alarms": lambda: print_alarms(sized(10, 1) * options.runs, options.seed),
        "unlabelled": lambda: print_unlabelled(groups, options.runs, options.seed),
        "labels": lambda: print_labels(options.data, options.runs, options.seed),
        "speed": lambda: print_speed(options.seed),
        "large": lambda: print_large(options.seed),
    }
    for name in options.tables:
        jobs[name]()


if __name__ == "__main__":
    main()
