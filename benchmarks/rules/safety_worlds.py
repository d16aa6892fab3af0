"""Generated problems whose true probabilities are known, so that any rule's expected cost is too."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from scipy import stats
from scipy.special import log_softmax, softmax

import isocost

MISSES = (1, 10, 100, 1_000, 10_000)
SIZES = (400, 2_500)
TEST_ROWS = 12_000
NOISES = {"normal": stats.norm(), "logistic": stats.logistic(scale=0.55)}


def _steps(log):
    return 3 * np.round(log / 3)


def _leaking(log):
    """Sure rows are wrong, for a reason that depends on two classes at once."""
    return log + 0.8 * np.tanh(np.roll(log, 1, axis=-1) - np.roll(log, 2, axis=-1)) * np.sqrt(np.abs(log))


# From the true log odds, or log probabilities, to the scores.
PLAIN = {
    "calibrated": lambda log: log,
    "too sure": lambda log: 2 * log,
    "too unsure": lambda log: log / 2,
    "shifted": lambda log: log + (np.linspace(1, -1, log.shape[1]) if log.ndim == 2 else -1.5),
}
ODD = {
    "wavy": lambda log: log + 1.5 * np.sin(log),
    "in steps": _steps,
    "thin tails": lambda log: log * (1 + np.abs(log) / 4),
    "one-sided": lambda log: np.where(log < -3, 3 * log + 6, log),
}
DISTORTIONS = PLAIN | ODD | {"leaking": _leaking}


@dataclass(frozen=True)
class World:
    """One score for two classes or for ordered ones, or a column for each class. The last class is rare."""

    classes: int = 2
    share: float = 0.015  # of the last class
    signal: float = 2.0
    noise: str = "normal"
    distortion: str = "calibrated"
    ordered: bool = False

    @property
    def mix(self):
        return np.append(np.full(self.classes - 1, (1 - self.share) / (self.classes - 1)), self.share)

    def scored(self, y, rng):
        """The scores of rows of these classes, and their true probabilities."""
        noise, codes = NOISES[self.noise], np.arange(self.classes)
        if self.classes == 2 or self.ordered:
            x = noise.rvs(len(y), random_state=rng) + self.signal * y
            log = log_softmax(noise.logpdf(x[:, None] - self.signal * codes) + np.log(self.mix), axis=1)
            line = x if self.ordered else log[:, 1] - log[:, 0]
            return DISTORTIONS[self.distortion](line), np.exp(log)
        x = noise.rvs((len(y), self.classes), random_state=rng) + self.signal * (y[:, None] == codes)
        log = log_softmax(noise.logpdf(x - self.signal) - noise.logpdf(x) + np.log(self.mix), axis=1)
        return DISTORTIONS[self.distortion](log), np.exp(log)


@cache
def _test_rows(world):
    """As many rows of each class, weighted back to the mix."""
    rng = np.random.default_rng(10**6)
    y = np.arange(TEST_ROWS) % world.classes
    scores, truth = world.scored(y, rng)
    return scores, truth, 1 / (truth / world.mix).sum(axis=1), _amounts(rng, TEST_ROWS)


def _amounts(rng, rows):
    return rng.lognormal(0, 2, rows)


@dataclass(frozen=True)
class Cell:
    """Every mistake costs 1, but missing the last class costs `miss`, or that times a row's amount."""

    world: World
    rows: int
    miss: int
    amounts: bool = False
    reject: float | None = None

    def table(self):
        table = 1 - np.eye(self.world.classes)
        table[-1] *= self.miss
        return table

    def options(self):
        classes, cells = list(range(self.world.classes)), self.table().tolist()
        if self.amounts:
            cells[-1][:-1] = [f"{self.miss} * amount"] * (len(classes) - 1)
        options = {"classes": classes, "objective": isocost.Costs(cells, classes)}
        options |= {} if self.reject is None else {"reject": len(classes), "reject_cost": self.reject}
        return options | {"kind": "raw" if self.world.ordered else "logit"}

    def expected(self, chances, amounts):
        """Each action's expected cost in each row."""
        chances = chances.copy()
        chances[:, -1] *= amounts if self.amounts else 1
        costs = chances @ self.table()
        return costs if self.reject is None else np.column_stack([costs, np.full(len(costs), self.reject)])

    def costs(self, seeds, method="auto"):
        """The expected cost of the tuned rule, the default rule, the best constant and the best possible."""
        scores, truth, weights, amounts = _test_rows(self.world)
        expected, rows = (
            self.expected(truth, amounts) * (weights / weights.sum())[:, None],
            np.arange(TEST_ROWS),
        )
        rules = (self.tuned(seed, method) for seed in seeds)
        tuned = np.mean([expected[rows, rule.predict(scores, {"amount": amounts})].sum() for rule in rules])
        default = constant = expected.sum(axis=0).min()
        if not self.world.ordered:
            given = softmax(scores if scores.ndim == 2 else np.outer(scores, [0, 1]), axis=1)
            default = expected[rows, self.expected(given, amounts).argmin(axis=1)].sum()
        return tuned, default, constant, expected.min(axis=1).sum()

    def tuned(self, seed, method):
        rng = np.random.default_rng([seed, self.rows, self.miss])
        y = rng.choice(self.world.classes, self.rows, p=self.world.mix)
        scores, data = self.world.scored(y, rng)[0], {"amount": _amounts(rng, self.rows)}
        return isocost.tune(y, scores, data=data, method=method, **self.options())


def _grid(misses=MISSES, sizes=SIZES, cell=None, **choices):
    worlds = (World(**dict(zip(choices, each, strict=True))) for each in product(*choices.values()))
    return [Cell(*each, **(cell or {})) for each in product(worlds, sizes, misses)]


_SHARES, _FEW = (0.015, 0.25), (1, 100, 10_000)
_SOME = ("calibrated", "too sure", "shifted")
FAMILIES = {
    "two classes": _grid(share=_SHARES, signal=(2, 3.5), noise=NOISES, distortion=PLAIN),
    "odd shapes": _grid(share=_SHARES, signal=(2, 3.5), distortion=ODD),
    "amounts": _grid((1, 30, 1_000), cell={"amounts": True}, classes=(2, 4), share=_SHARES, distortion=_SOME),
    "reject": _grid(_FEW, cell={"reject": 0.2}, classes=(2, 4), share=_SHARES, distortion=_SOME),
    "many classes": _grid(_FEW, classes=(3, 10), signal=(2, 3.5), distortion=[*PLAIN, "wavy", "leaking"]),
    "raw scores": _grid(share=_SHARES, noise=NOISES, signal=(1, 2.5), ordered=(True,)),
    "ordered": _grid(_FEW, classes=(4,), share=_SHARES, noise=NOISES, signal=(1, 2.5), ordered=(True,)),
    "few rows": _grid(_FEW, (12, 50), classes=(2, 4), share=(0.25,), distortion=PLAIN),
}
