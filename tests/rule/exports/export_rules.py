"""One rule of every kind, and rows that are hard to decide alike."""

import itertools
from dataclasses import replace

import numpy as np
import polars as pl
from msgspec import structs

from isocost.goal.costs import Costs
from isocost.goal.goal import Goal
from isocost.inputs.scores import ScoreFormat
from isocost.rule.recalibration import Curve, Matrix, Recalibration
from isocost.rule.rule import Rule
from isocost.rule.stages.bands import Bands
from isocost.rule.stages.by_segment import SegmentCuts, SegmentOffsets
from isocost.rule.stages.cuts import Cuts
from isocost.rule.stages.offsets import Offsets

LARGEST = np.finfo(np.float64).max
PROBABILITIES = [0, -0.0, 5e-324, 1e-310, 1e-300, 1e-17, 0.1, 0.2, 0.25, 0.4, 0.5, 1 - 1e-16, 1, 1.001]
LOGITS = [
    -np.inf,
    -LARGEST,
    -1e308,
    -1e16,
    -800,
    -1,
    -5e-324,
    0,
    5e-324,
    0.5,
    1,
    40,
    800,
    1e285,
    1e308,
    LARGEST,
    np.inf,
]
REFUSED = [None, np.nan, -0.1, 1.5, np.inf, -np.inf]
AMOUNTS = [0, 1, 10, 20, -3, 2000, 1e12, 1e101, None, np.nan, np.inf]


def score_format(classes, kind="probability", single=False):
    """The columns are declared in another order than the sorted one."""
    declared = tuple(np.roll(np.arange(len(classes)), 1).tolist())
    return ScoreFormat(
        tuple(classes), declared, kind, single, declared[-1] if len(classes) == 2 else None, None
    )


def cut_rule(kind, single, axis, cuts):
    actions = tuple(f"band {band}" for band in range(max(len(cuts) + 1, 2)))
    stage = Cuts(axis, tuple(map(float, cuts)), tuple(range(len(cuts), -1, -1)))
    costs = Costs(np.zeros((2, len(actions))), ["a", "b"], actions)
    return Rule(Goal.read(score_format("ab", kind, single), {"objective": costs}), -750.0, None, stage)


def offset_rule(classes, kind="probability", *, single=False, offsets=None, costs=None, recalibration=None):
    format = score_format(classes, kind, single)
    costs = costs and costs.aligned(format.classes)
    actions = costs.actions if costs else format.classes
    stage = Offsets(np.zeros(len(actions)) if offsets is None else np.array(offsets, dtype=float), costs)
    goal = Goal.read(format, {"objective": costs or "accuracy"})
    return Rule(goal, -60.0 if len(classes) > 2 else -750.0, recalibration, stage)


def random_costs(count):
    return Costs(np.random.default_rng(count).integers(0, 4, (count, count)) / 10, range(count))


def full_recalibration(count, unlearned=(), pieces=3):
    rng, learned = np.random.default_rng(count), count - len(unlearned)
    bias = tuple(rng.normal(0, 0.3, count).tolist())
    curve = Curve(tuple(np.linspace(-12, 4 * (count == 2), 17).tolist()), tuple(rng.random(16).tolist()))
    if count == 2:
        return Recalibration(0.3, bias, curve)
    weights = tuple(map(tuple, rng.normal(0, 0.2, (learned, learned * pieces)).tolist()))
    matrix = Matrix(tuple(np.linspace(-6, 0, pieces + 1).tolist()), weights) if pieces else None
    return Recalibration(0.3, bias, curve, tuple(rng.normal(0, 0.3, learned).tolist()), matrix, unlearned)


def by_row(*formulas):
    return Costs(
        [[0, 4, formulas[0]], [formulas[1], 4, 0]], ["a", "b"], actions=["approve", "review", "decline"]
    )


def lower(rule):
    """The same rule, for a marker whose small values mean positive."""
    return replace(rule, goal=replace(rule.goal, format=structs.replace(rule.format, direction="lower")))


def by_segment(rule, keys, columns=("site",)):
    """The rule, with random changes in each segment."""
    rng, shared, count = np.random.default_rng(1), rule.stage, len(keys)
    classes, actions = len(rule.classes), len(rule.actions)
    bias = rng.normal(size=(count, classes))
    if rule.cuts:
        cuts = np.sort(rng.choice([-np.inf, 0.1, 0.2, 0.25, 0.5, 1, np.inf], (count, 2)))
        choices = rng.integers(actions, size=(count, 3))
        return replace(rule, stage=SegmentCuts.of(columns, keys, shared, cuts, choices, bias=bias))
    offsets, costs = rng.normal(size=(count, actions)), shared.costs and rng.random((count, classes, actions))
    return replace(rule, stage=SegmentOffsets(columns, keys, shared, offsets, costs, bias=bias))


SITES = ["north", "North", "it's ?", "é", "7", "true", *(f"shop {number}" for number in range(700))]
_SPREAD = np.sort(np.random.default_rng(0).random(60) * 10.0 ** np.linspace(-320, 0, 60))
_FRAUD = by_row("0.1*amount + 2", "amount + 15")
_NESTED = "max(1, min(amount, " * 9 + "days" + ") - 1)" * 9

RULES = {
    "always": cut_rule("probability", True, "score", []),
    "one cut": cut_rule("probability", True, "score", [0.2]),
    "cuts of every size": cut_rule("probability", True, "score", [5e-324, *_SPREAD]),
    "cut on a column": cut_rule("probability", False, "score", [np.nextafter(0.5, 1)]),
    "raw cuts": cut_rule("raw", True, "score", [-LARGEST, -1, 0, 1 / 3, 2.0**70, 1e300, LARGEST]),
    "odds": cut_rule("probability", False, "odds", [5e-324, 0.25, 1, 1e299, 1e305, LARGEST]),
    "difference": cut_rule("logit", False, "difference", [-LARGEST, -0.5, 0, 5e-324, 1e307, LARGEST]),
    "most probable": offset_rule("abc"),
    "weights": offset_rule("abc", offsets=np.log([1, 2, 4])),
    "weights beyond the floor": offset_rule("abc", offsets=[0, 59.5, -1]),
    "logits": offset_rule((1, 2, 10), "logit", offsets=[0.5, 0, 1]),
    "many weights": offset_rule(range(40), offsets=np.log(np.arange(40) % 3 + 1)),
    "costs": offset_rule("abc", costs=Costs([[0, 1, 4], [1, 0, 1], [4, 1, 0]], list("abc"))),
    "free action": offset_rule("abc", costs=Costs([[0, 1, -4], [0, 0, 1], [0, 1, 0]], list("abc"))),
    "costs on logits": offset_rule(range(3), "logit", costs=random_costs(3), offsets=[0, 0.1, 0]),
    "shifted": offset_rule("abc", recalibration=Recalibration.shift(np.log([1, 2, 4]))),
    "recalibrated": offset_rule(range(3), recalibration=full_recalibration(3)),
    "no matrix": offset_rule(range(4), recalibration=full_recalibration(4, pieces=0)),
    "unlearned classes": offset_rule(range(5), recalibration=full_recalibration(5, unlearned=(0, 2))),
    "one learned class": offset_rule(range(3), recalibration=full_recalibration(3, unlearned=(0, 2))),
    "recalibrated logits": offset_rule(range(3), "logit", recalibration=full_recalibration(3)),
    "recalibrated costs": offset_rule(
        range(12), costs=random_costs(12), recalibration=full_recalibration(12)
    ),
    "amounts": offset_rule("ab", single=True, costs=_FRAUD),
    "amounts on two columns": offset_rule("ab", costs=_FRAUD, offsets=[0, 0.5, 0]),
    "amounts on a logit": offset_rule(
        "ab", "logit", single=True, costs=_FRAUD, recalibration=full_recalibration(2)
    ),
    "amounts on a raw score": offset_rule(
        "ab", "raw", single=True, costs=_FRAUD, recalibration=full_recalibration(2)
    ),
    "division": offset_rule(
        "ab", single=True, costs=by_row("min(amount / days, 1/3 * 90)", "-amount/(days - 1)")
    ),
    "long formulas": offset_rule("ab", single=True, costs=by_row(_NESTED, "+".join(["days-1"] * 70))),
}
RULES |= {f"{name}, lower": lower(RULES[name]) for name in ("raw cuts", "amounts on a raw score")}
_FEW, _MANY = (tuple((site,) for site in sites) for sites in (SITES[:6], SITES))
_PAIRS = tuple(itertools.product(SITES[:20], SITES[:6]))[1:]
_BANDS = Cuts("score", (), (0,)), Cuts("score", (0.2,), (0, 1)), Cuts("score", (0.1, 0.5), (0, 2, 1))
RULES |= {
    "bands": replace(RULES["amounts"], stage=Bands("amount", (1.0, 20.0), _BANDS)),
    "cuts by segment": by_segment(RULES["one cut"], _FEW),
    "cuts in many segments": by_segment(RULES["cut on a column"], _MANY),
    "cuts by two columns": by_segment(RULES["odds"], _PAIRS, ("site", "channel")),
    "lower cuts by segment": by_segment(RULES["raw cuts, lower"], _FEW),
    "weights by segment": by_segment(RULES["weights"], _MANY),
    "no segment differs": replace(
        RULES["weights"],
        stage=SegmentOffsets(
            ("site",),
            _FEW,
            RULES["weights"].stage,
            np.tile(np.log([1, 2, 4]), (6, 1)),
            None,
            bias=np.zeros((6, 3)),
        ),
    ),
    "amounts by segment": by_segment(RULES["amounts"], _PAIRS[:9], ("site", "channel")),
}


def hard_rows(rule, rows=300):
    """Random rows, ties, extremes, the neighbours of each cut, and rows that `predict` refuses."""
    rng, width = np.random.default_rng(0), 1 if rule.format.single else len(rule.classes)
    probability = rule.format.kind == "probability"
    special = PROBABILITIES if probability else LOGITS
    if rule.cuts and (width == 1 or rule.stage.axis == "score"):
        special = [
            *special,
            *(np.nextafter(cut, to) for cut in rule.stage.cuts for to in (-LARGEST, cut, LARGEST)),
        ]
    grid = list(itertools.product(special, repeat=width)) if width < 3 else rng.choice(special, (rows, width))
    random = rng.dirichlet(np.full(width + (width == 1), 0.5), rows)[:, :width]
    votes = rng.multinomial(10, np.full(width + 1, 1 / (width + 1)), rows)[:, :width] / 10
    parts = [grid, random, votes] if probability else [grid, rng.normal(0, 3, (rows, width)), votes * 5]
    cells = np.concatenate(parts).tolist()
    for value, column in itertools.product(REFUSED, {0, width - 1}):
        cells.append([value if place == column else 0.25 for place in range(width)])
    cells.append([0.0 if probability else -np.inf] * width)
    names = ["score"] if width == 1 else list(map(str, rule.classes))
    table = pl.DataFrame(cells, schema=dict.fromkeys(names, pl.Float64), orient="row")
    shares = np.array([6] * 7 + [1] * 4) / 46
    picks = {name: rng.choice(len(AMOUNTS), len(table), p=shares) for name in rule.stage.reads.numbers}
    sites = [*SITES[:6] * 30, *SITES[6::9], "7.0", "1", "new", "", None]
    for name in rule.stage.reads.keys:
        table = table.with_columns(pl.Series(name, rng.choice(np.array(sites), len(table)).tolist()))
    return table.with_columns(
        pl.Series(name, [AMOUNTS[pick] for pick in picks[name]], pl.Float64) for name in picks
    )


def predictions(rule, table):
    """What `predict` gives for each row, or None where it refuses the row."""
    try:
        return rule.predict(table.drop(rule.data_columns).to_numpy(), table).tolist()
    except ValueError:
        half = len(table) // 2
        return predictions(rule, table[:half]) + predictions(rule, table[half:]) if half else [None]
