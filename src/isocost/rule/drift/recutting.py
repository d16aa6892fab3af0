"""The best cuts on a profile's bands, for any objective and requirements."""

from itertools import combinations_with_replacement

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.goal.goal import Goal
from isocost.goal.requirements import total_shortfall
from isocost.rule.profile import Profile
from isocost.rule.stages.cuts import Cuts

_DRAWS = 60
_HOLDS = 0.8  # as often as `auto` makes a requirement hold on new rows
_MOST_ROUNDS = 10


def best_cuts(profile: Profile, goal: Goal, mix: Floats, ladder: list[int]) -> tuple[Cuts, Floats]:
    """Cuts between the actions of `ladder`, and the confusion matrix that they give at `mix`.

    Requirements must hold in most of the tables that the tuning rows could as well have come from.
    """
    table, cells = profile.table, profile.saved.cells
    doubtful = table * profile.sizes + 0.5 / len(table)
    draws = np.random.default_rng(0).gamma(doubtful, size=(_DRAWS * bool(goal.requirements), *table.shape))
    tables = np.concatenate([table[None], draws / draws.sum(axis=1, keepdims=True)]) * mix
    below = np.pad(tables.cumsum(axis=1), ((0, 0), (1, 0), (0, 0)))
    actions = np.eye(len(goal.objective.actions))[ladder]

    def confusions(edges: Ints) -> Floats:
        """(tables, candidates, classes, actions)"""
        ends = np.pad(edges, ((0, 0), (1, 1)), constant_values=(0, len(table)))
        found: Floats = np.diff(below[:, ends], axis=2).swapaxes(2, 3) @ actions
        return found

    edges = np.linspace(0, len(table), len(ladder) + 1)[1:-1].astype(np.intp)
    for turn in range(1 if len(edges) < 3 else _MOST_ROUNDS * (len(edges) - 1)):
        candidates = _with_two_moved(edges, turn % max(len(edges) - 1, 1), len(table))
        edges = candidates[_best(goal, confusions(candidates))]
    assert cells.axis is not None
    places = np.array([-np.inf, *cells.edges, np.inf])[edges]
    return Cuts.of(cells.axis, places.tolist(), ladder), confusions(edges[None])[0, 0]


def _with_two_moved(edges: Ints, first: int, bands: int) -> Ints:
    """Every way to place the edge `first` and the next, between their neighbours."""
    moved, ends = slice(first, first + 2), [0, *edges.tolist(), bands, bands]
    room = range(ends[first], ends[first + 3] + 1)
    places = list(combinations_with_replacement(room, len(edges[moved])))
    candidates = np.tile(edges, (len(places), 1))
    candidates[:, moved] = places
    return candidates


def _best(goal: Goal, confusions: Floats) -> int:
    shortfalls = total_shortfall(goal.requirements, confusions)
    doubt = np.zeros(shortfalls.shape[1]) if len(shortfalls) == 1 else (shortfalls[1:] > 0).mean(axis=0)
    order = (-goal.objective.merit(confusions[0]), np.maximum(doubt, 1 - _HOLDS), shortfalls[0])
    return int(np.lexsort(order)[0])
