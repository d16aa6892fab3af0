"""From a problem with many labels on a row to its rule."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from isocost.base.arrays import Flags, Floats
from isocost.base.errors import InfeasibleError, Option
from isocost.base.records import record
from isocost.base.text import counted, json_number, listing, number
from isocost.goal.goal import Goal
from isocost.goal.labels.objective import LabelF
from isocost.goal.labels.totals import LabelTotals
from isocost.goal.mix import label_factors
from isocost.goal.objectives import share
from isocost.goal.slicing import segments_of
from isocost.inputs.labels import Label
from isocost.inputs.ragged import sparse_part
from isocost.inputs.rows import Rows
from isocost.inputs.scores import LOWEST_LOGIT, Scores, expit, logit
from isocost.rule.record import Certificate, RequirementResult
from isocost.rule.rule import Rule
from isocost.rule.stages.labels import LabelCuts
from isocost.search.labels.aims import best_for_rows, expected_cuts, untrained
from isocost.search.labels.checks import check_label_options
from isocost.search.labels.draws import independent_draws, needs_draws
from isocost.search.labels.plain import shortened, without_model
from isocost.search.labels.safety import UNMET, Safety
from isocost.search.labels.setting import Setting, TablesByValue
from isocost.search.labels.tables import Tables, Tabulator, summed_at, tables_of
from isocost.search.problem.problem import Problem
from isocost.search.problem.worth import design_effect, weight_unit
from isocost.search.profiling import label_profile_of
from isocost.stats.missing_labels.chances import missing_notes, void_cells

_MOST_NAMED = 8


@record
class LabelFit:
    """`unmet` labels miss a requirement on the tuning rows, and `thin` ones meet it with no margin."""

    stage: LabelCuts
    unmet: Flags
    thin: Flags
    weight: Floats | None = None  # as in `LabelTotals`, if the search knows it
    figures: tuple[Floats, ...] = ()  # for each requirement, that of each of its labels in its worst group


def learn_labels(problem: Problem, tabulate: Tabulator | None = None) -> Rule:
    """As `learn`: search, refuse a rule that misses a requirement, and record how the rule does."""
    goal, found = problem.goal, search_labels(problem, tabulate)
    stage, objective = found.stage, goal.label_objective
    if found.weight is None or objective.by_row:
        totals = totals_of(stage, problem)
    else:
        totals = LabelTotals(found.weight, np.zeros(()), np.zeros(()))
    weight = totals.weight if found.weight is None else found.weight
    if found.unmet.any():
        raise _infeasible(problem, found, tabulate is None)
    value, results = json_number(float(totals.value(objective))), []
    for each, figures in zip(goal.over_labels, found.figures, strict=True):
        worst = (np.fmin if each.at_least else np.fmax).reduce(
            figures[~stage.off[each.labels]], initial=np.nan
        )
        results.append(RequirementResult(str(each), json_number(float(worst)), True))
    proven = problem.search.method != "auto" and goal.confidence is None and _is_one_scan(goal)
    proven &= not objective.by_row
    family = "cuts on each label's score" + (", given each row's ranking" if stage.is_ranked else "")
    default = totals_of(default_stage(problem), problem).value(objective)
    profile = label_profile_of(problem, stage)
    return Rule(goal, LOWEST_LOGIT, None, stage, problem.search, profile=profile).recording(
        *_notes(problem, found, weight),
        rows=problem.rows.observations,
        value=value,
        default_value=json_number(float(default)),
        requirements=tuple(results),
        certificate=Certificate(True, value or 0.0, 0.0, family) if proven else None,
    )


def _is_one_scan(goal: Goal) -> bool:
    """Whether every rule of its family is tried."""
    return not (goal.by or goal.label_objective.reviews or any(each.column for each in goal.over_labels))


def default_stage(problem: Problem) -> LabelCuts:
    """Each label from a probability of 1/2, or from where its costs break even; as many as a row may have."""
    goal, scores = problem.goal, problem.scores
    limits, chances = goal.label_limits, goal.label_objective.default_ladder
    if goal.trained_priors is not None:
        chances = expit(logit(chances) - untrained(goal.trained_priors, problem.rows, goal.priors))
    sparse = sparse_part(scores) is not None
    return LabelCuts.at(chances, goal.format, sparse=sparse, least=limits.least, most=limits.most)


def totals_of(stage: LabelCuts, problem: Problem) -> LabelTotals:
    rows = problem.rows
    return LabelTotals.of(
        rows.label_sets, stage.label_sets(problem.scores, rows), problem.goal.label_objective, rows.mass
    ).at_mix(problem.priors)


def search_labels(problem: Problem, tabulate: Tabulator | None = None) -> LabelFit:
    """The rule, in which a label that cannot meet its requirements comes as near as it can or is off."""
    check_label_options(problem)
    found = _searched(problem := problem.without_weightless_rows(), tabulate)
    if not problem.search.simplify:
        return found
    stage, scores, rows = without_model(found.stage, problem.format.kind), problem.scores, problem.rows
    if pool := problem.pool:  # a rate counts the rows with no label too, so rounding must move none of them
        scores, rows = pool.scores, pool.rows.with_label_sets(void_cells(pool.rows, len(stage.cuts)))
    return replace(found, stage=stage if tabulate else shortened(stage, scores, rows))


def _searched(problem: Problem, tabulate: Tabulator | None) -> LabelFit:
    goal, scores, rows, seed = problem.goal, problem.scores, problem.rows, problem.search.random_state
    objective = goal.label_objective
    stage = replace(default_stage(problem), is_simple=problem.search.simplify > 0)
    if goal.by:
        stage = replace(stage, columns=goal.by, keys=segments_of(rows, goal.by)[0])
    is_auto = problem.search.method == "auto" and goal.confidence is None
    if is_auto:
        stage = expected_cuts(stage, scores, rows, goal, seed)
        is_anchored = stage.is_ranked and not (objective.by_row or stage.is_simple)
        stage = replace(stage, anchors=stage.cuts if is_anchored else None)
    if isinstance(objective, LabelF) and objective.by_row:
        stage = best_for_rows(stage, scores, rows, objective, seed)
    none = np.zeros(len(stage.cuts), bool)
    aimed = objective.by_row or (is_auto and (isinstance(objective, LabelF) or not objective.reviews))
    if aimed and not goal.over_labels:
        return LabelFit(stage, none, none)
    while True:
        setting = _setting(problem, stage, tabulate, aimed=aimed)
        deficits = setting.settle(aimed=aimed, by_segment=_moves_segments(problem))
        for each in goal.over_labels:  # no group has a figure
            deficits[each.labels] += UNMET * np.isnan(setting.worst(each))
        unmet, thin = (deficits >= UNMET) & ~stage.off, (deficits > 0) & ~stage.off
        if goal.unmet == "off" and stage.is_ranked and thin.any():
            stage = stage.switched_off(thin)  # other labels now move up in their rows
            continue
        if goal.unmet == "off":
            setting.switch_off(thin)
            unmet = thin = none
        figures = tuple(map(setting.worst, goal.over_labels))
        stage, weight = stage.with_ladders(setting.ladders), setting.totals
        return LabelFit(stage, unmet if goal.confidence is None else thin, thin, weight, figures)


def _moves_segments(problem: Problem) -> bool:
    """Whether each segment gets cuts of its own. Under `auto` it has a bias, which serves the objective."""
    goal = problem.goal
    if goal.confidence is not None:  # a test holds along one line of cuts
        return all((each.column,) == goal.by for each in goal.over_labels)
    return any(e.column in goal.by for e in goal.over_labels) or (
        bool(goal.by) and problem.search.method != "auto"
    )


def _setting(problem: Problem, stage: LabelCuts, tabulate: Tabulator | None, *, aimed: bool) -> Setting:
    goal, scores, rows = problem.goal, problem.scores, problem.rows
    limits, is_sure = goal.over_labels, goal.confidence is not None
    columns = tuple(sorted({*goal.by * _moves_segments(problem), *(each.column for each in limits)} - {""}))
    # Where giving a label wrongly helps no requirement, its best cut is at a row that has it.
    every = (
        problem.pool is not None
        or goal.label_objective.reviews
        or any(aimed or is_sure or each.slack_table[0, 1] > each.slack_table[0, 0] for each in limits)
    )
    tables = tabulate(stage, columns) if tabulate else tables_of(stage, scores, rows, columns, every=every)
    factors = label_factors(goal.priors, np.sum([table.totals for table in tables.values()], axis=0))

    def at_mix(views: list[Tables]) -> list[Tables]:
        if goal.priors is None:
            return views
        return [{at: each.weighted(factors) for at, each in views[0].items()}, *views[1:]]

    is_sampled = rows.chances is not None and stage.model is not None and tabulate is None
    parts = [(scores, rows), *(_everyone(problem) if limits else ())]
    second = counted = [tables, *(tables_of(stage, own, some, columns) for own, some in parts[1:])]
    if tabulate:  # which knows its rows only at some cuts
        grid = next(iter(tables.values()))
        counted[1:] = [{at: summed_at(grid, [each]) for at, each in own.items()} for own in counted[1:]]
    if needs_draws(problem):
        second = [
            tables_of(stage, own, independent_draws(some, problem.test_seed), columns) for own, some in parts
        ]
    elif is_sampled:
        squared = np.square(np.asarray(rows.weights)) / weight_unit(rows)
        second = [tables_of(stage, scores, replace(rows, weights=squared), columns), *counted[1:]]
    groups = {
        column: {stratum[at] for own in counted for stratum in own} - {None}
        for at, column in enumerate(columns)
    }
    tests = sum(np.size(np.asarray(each.labels)) * len(groups.get(each.column, [()])) for each in limits)
    unit = _unit(problem, stage) if is_sure or problem.search.method == "auto" else None
    error = None if goal.confidence is None else (1 - goal.confidence) / tests
    pool_unit = weight_unit((problem.pool or problem).rows) * (unit or 1.0) / weight_unit(rows)
    safety = Safety(unit, error, factors, goal.unmet == "off", is_sampled, pool_unit)
    return Setting(goal, stage, TablesByValue(columns, at_mix(counted), at_mix(second)), safety)


def _everyone(problem: Problem) -> Iterator[tuple[Scores, Rows]]:
    """If some labels are missing, all the rows, in parts. Their labels are the cells that had no chance."""
    if (pool := problem.pool) is not None:
        others = pool.take(np.flatnonzero(~pool.is_labelled))
        for scores, rows in (problem.scores, problem.rows.unsampled()), (others.scores, others.rows):
            if len(rows):
                yield scores, rows.with_label_sets(void_cells(rows, len(problem.format.classes)))


def _unit(problem: Problem, stage: LabelCuts) -> float:
    """The weight that counts as one independent row: more if a group's rows make their mistakes together."""
    rows = problem.rows
    if rows.groups is None:
        return weight_unit(rows)
    given = stage.label_sets(problem.scores, rows).known_in(rows.label_sets)
    hits = np.bincount(given.rows[given.places_in(rows.label_sets) >= 0], minlength=len(rows))
    mass = np.ones(len(rows)) if rows.mass is None else rows.mass
    effect = 1.0
    for is_recall in {not each.measure.classes[0] for each in problem.goal.over_labels}:
        whole = (rows.label_sets if is_recall else given).lengths  # the other measures go by the labels given
        residuals = hits - share(hits @ mass, whole @ mass) * whole
        effect = max(effect, design_effect(residuals[None], rows))
    return weight_unit(rows) * effect


def _names(problem: Problem, flags: Flags) -> list[Label]:
    return [problem.format.classes[code] for code in np.flatnonzero(flags)]


def _notes(problem: Problem, found: LabelFit, weight: Floats) -> list[str]:
    notes, unseen = missing_notes(problem.pool), ~weight[:, 1].any(axis=1) & ~found.stage.off
    if unseen.any():
        basis = (
            "what the other labels show"
            if problem.search.method == "auto" and not problem.goal.confidence
            else "no evidence"
        )
        notes.append(
            f"No tuning row has {listing(_names(problem, unseen))}, whose thresholds rest on {basis}."
        )
    if (unknown := (truth := problem.rows.label_sets).unknown) is not None:
        notes.append(
            f"Some rows are not labelled for {listing(_names(problem, unknown.totals(None) > 0))}. Each is "
            "learned and judged on the rows that are, which must be like the others with such a score for it."
        )
    if truth.scales is not None:
        names, blind = (
            listing(_names(problem, np.asarray(each.any(axis=0))))
            for each in (truth.scales != 1, truth.scales < 0)
        )
        notes.append(
            f"Whether {names} is labelled depends on its score, and the figures are corrected for that."
            + f" Some scores of {blind} never got a label, and nothing is measured there." * bool(blind)
        )
    if problem.goal.by and problem.goal.confidence is not None and not _moves_segments(problem):
        notes.append(
            "All segments share their thresholds: a guarantee lets them differ only if every requirement is "
            "over the column that makes the segments."
        )
    if found.stage.review is not None and not weight[..., 2].any():
        notes.append(f"No tuning row is decided {problem.goal.reject}: nothing that was asked gains by it.")
    if found.thin.any():
        notes.append(
            f"There are too few labelled rows for a margin on {listing(_names(problem, found.thin))}: "
            "on new rows, they may well miss their requirements."
        )
    if any(np.size(np.asarray(each.labels)) > 1 for each in problem.goal.over_labels):
        notes.append("For a requirement on every label, the figure is that of the worst label that is on.")
    return notes


def _infeasible(problem: Problem, found: LabelFit, tried_all: bool) -> InfeasibleError:
    nearest, confidence = {}, problem.goal.confidence
    for limit, figures in zip(problem.goal.over_labels, found.figures, strict=True):
        for label, value in zip(np.asarray(limit.labels), figures.tolist(), strict=True):
            if found.unmet[label] and (confidence or limit.shortfall_at(value)):
                own = f"{limit.measure.name.partition('[')[0]}[{problem.format.classes[label]}]"
                nearest[str(limit).replace(limit.measure.name, own, 1)] = value
    shown = [f"{text} (the nearest: {number(value)})" for text, value in list(nearest.items())[:_MOST_NAMED]]
    more = f"; and {len(nearest) - len(shown):,} more" if len(nearest) > len(shown) else ""
    return InfeasibleError(
        f"For {counted(int(found.unmet.sum()), 'label')}, "
        f"no threshold {'guarantees' if confidence else 'meets'} the requirements: "
        f"{'; '.join(shown)}{more}. ",
        "Ask for less, add rows, or switch such labels off: ",
        Option("unmet", "off"),
        ".",
        nearest=nearest,
        proven=tried_all
        and _is_one_scan(problem.goal)
        and (problem.search.method != "auto" or problem.goal.confidence is not None)
        and not found.stage.is_ranked,
    )
