"""How the methods do on held-out rows of real tasks.

    python -m benchmarks.rules.quality DATA/extra

A cell is a task, a model and an objective. Scores, and the decisions of other packages, are cached in
benchmarks/.cache. The peers probmetrics and optimal-classification-cutoffs take part if they are installed.
"""

import argparse
import zlib
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec

import numpy as np
from joblib import Parallel, delayed
from scipy import stats

from benchmarks.harness import print_header, print_row, sized
from benchmarks.rules import quality_methods as methods
from benchmarks.rules.quality_scores import CACHE, MODELS, splits
from benchmarks.tasks import read_tasks

LOSS_FLOOR = 0.002  # keeps a nearly perfect model from ruling the geometric mean
RANDOM_COSTS = 4  # with one, the luck of its ratio hides differences of two points
OWN = {name: partial(methods.tuned, name) for name in ("auto", "ascent")}
PEERS = {
    "Platt": methods.platt,
    "beta": methods.beta,
    "quadratic": methods.quadratic,
    "temperature": methods.temperature,
    "isotonic": methods.isotonic,
    "probmetrics": methods.probmetrics,
}
FOR_LOSSES = {"auto": OWN["auto"], **PEERS}
FOR_METRICS = {
    "auto": OWN["auto"],
    "ascent": OWN["ascent"],
    "optimal-classification-cutoffs": methods.optimal_cutoffs,
    "Powell": methods.powell,
    "dividing by the priors": methods.divide_by_priors,
}
SLOW = {methods.optimal_cutoffs, methods.powell, methods.probmetrics}


@dataclass(frozen=True)
class Case:
    """A task and a model."""

    task: str
    model: str
    folds: list

    @property
    def y(self):
        return np.concatenate([split.test_y for split in self.folds])

    def decide(self, method, goal):
        if method not in SLOW:
            return np.concatenate([method(split, goal) for split in self.folds])
        name = goal if isinstance(goal, str) else zlib.crc32(goal.tobytes())
        path = CACHE / f"{self.task}-{self.model}-{len(self.y)}-{method.__name__}-{name}.npy"
        if not path.exists():
            np.save(path, np.concatenate([method(split, goal) for split in self.folds]))
        return np.load(path)

    def cost_matrices(self, seed):
        """Those of accuracy, and random ones: whole numbers from 1 to 10, with a zero diagonal."""
        mistakes = 1 - np.eye(self.folds[0].scores.shape[1])
        rng = np.random.default_rng([seed, zlib.crc32(self.task.encode())])
        return [mistakes, *mistakes * rng.integers(1, 11, (sized(RANDOM_COSTS, 1), *mistakes.shape))]


def against_default(case, method, costs):
    """The log of the ratio of the losses, and whether a one-sided paired test finds the method worse."""
    ours, default = (costs[case.y, case.decide(each, costs)] for each in (method, methods.default))
    worse = (ours != default).any() and stats.ttest_rel(ours, default, alternative="greater").pvalue < 0.05
    return np.log((ours.mean() + LOSS_FLOOR) / (default.mean() + LOSS_FLOOR)), worse


def saved(log_ratios):
    return f"{1 - np.exp(np.mean(log_ratios)):.1%}"


def losses_of(task, model, names, options):
    """By the number of classes: (methods, cost matrices, log ratio and whether it is worse)."""
    case = Case(task.name, model, splits(task, model, options.rows))
    cases = {"Two": case}
    if case.folds[0].scores.shape[1] > 2:
        commonest = np.bincount(case.y).argmax()
        two = [split.against_the_rest(commonest) for split in case.folds]
        cases = {"Two": Case(f"{task.name}-two", model, two), "More": case}
    return {
        kind: [
            [against_default(each, FOR_LOSSES[name], costs) for costs in each.cost_matrices(options.seed)]
            for name in names
        ]
        for kind, each in cases.items()
    }


def print_losses(tasks, options):
    """The strongest peer is picked after the fact, for each line, which favours the peers."""
    names = ["auto", *(name for name in PEERS if name in options.methods)]
    run = Parallel(options.jobs)
    found = run(delayed(losses_of)(task, model, names, options) for model in options.models for task in tasks)
    ends = "auto's lead on the strongest", "Worse: auto / it", "auto, on accuracy alone"
    print_header("Classes", "Model", "Tasks", *names, *ends)
    for kind in ("Two", "More"):
        for at, model in enumerate(options.models):
            cells = np.array([each[kind] for each in found[at * len(tasks) :][: len(tasks)] if kind in each])
            if not len(cells):
                continue
            ratios, worse = cells[..., 0].mean(axis=2).T, cells[..., 1].sum(axis=(0, 2))
            best = 1 + ratios[1:].mean(axis=1).argmin()
            leads = 100 * (ratios[best] - ratios[0])
            lead = f"{leads.mean():+.1f}% ± {2 * leads.std() / np.sqrt(max(len(leads) - 1, 1)):.1f}"
            ends = lead, f"{worse[0]:.0f} / {worse[best]:.0f}", saved(cells[:, 0, 0, 0])
            print_row(kind, model, len(cells), *map(saved, ratios), *ends)


def gain(case, method, goal):
    ours, default = (
        methods.metric(goal, case.y, case.decide(each, goal)) for each in (method, methods.default)
    )
    return ours - default


def print_metrics(cases, models, names):
    goals = ("macro_f1", "balanced_accuracy")
    print_header("Mean gain, in points", *(f"{goal}: {model}" for goal in goals for model in models))
    for name in filter(names.__contains__, FOR_METRICS):
        gains = [
            np.mean([gain(case, FOR_METRICS[name], goal) for case in cases if case.model == model])
            for goal in goals
            for model in models
        ]
        print_row(name, *(f"{100 * each:+.2f}" for each in gains))


def main():
    every_method = list({**FOR_LOSSES, **FOR_METRICS})
    packages = {"probmetrics": "probmetrics", "optimal-classification-cutoffs": "optimal_cutoffs"}
    installed = [name for name in every_method if find_spec(packages.get(name, "isocost"))]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a folder of tasks, with a tasks.csv")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--methods", nargs="+", choices=every_method, default=installed)
    parser.add_argument("--tables", nargs="+", choices=["losses", "metrics"], default=["losses", "metrics"])
    parser.add_argument("--rows", type=int, default=6_000, help="cut each task to this many rows")
    parser.add_argument("--seed", type=int, default=0, help="of the random cost matrices")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    tasks = list(read_tasks(options.data))
    if "losses" in options.tables:
        print_losses(tasks, options)
    if "metrics" in options.tables:
        cases = [
            Case(t.name, model, splits(t, model, options.rows)) for t in tasks for model in options.models
        ]
        print_metrics(cases, options.models, options.methods)


if __name__ == "__main__":
    main()
