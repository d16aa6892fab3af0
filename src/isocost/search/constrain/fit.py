"""The best rule that meets the requirements on the tuning rows."""

from dataclasses import replace

import numpy as np

from isocost.base.errors import InfeasibleError
from isocost.base.text import number
from isocost.goal.objectives import Accuracy, OneSided
from isocost.rule.rule import Rule
from isocost.rule.stages.offsets import Offsets
from isocost.search.constrain.multipliers import Pricing, objective_costs
from isocost.search.cuts.best import fit_cuts
from isocost.search.methods import fit_unconstrained
from isocost.search.problem.folds import class_sample
from isocost.search.problem.problem import Outcome, Problem, best_of
from isocost.search.sweep.ascent import ascend, ascend_from_starts
from isocost.search.sweep.landscape import Landscape

_SAMPLE_ROWS = 20_000
_FEW_CELLS = 3_000
_RESTARTS_ON_FEW_CELLS = 12


def fit_free(problem: Problem) -> Rule:
    """The rule without the requirements. An objective that needs them gives way to accuracy."""
    free, objective = problem.unconstrained(), problem.objective
    if problem.search.method == "exact" and not problem.takes_cuts:
        free = free.with_search(method="ascent")  # a proof about this rule is not worth its time
    if isinstance(objective, OneSided):
        plain = Accuracy("accuracy", objective.classes, objective.actions, costs=objective.costs)
        free = free.with_goal(objective=plain)
    return replace(fit_unconstrained(free), goal=problem.goal)


def fit_constrained(problem: Problem, free: Rule) -> Rule:
    """The best rule found that meets the requirements, or else the nearest. `free` ignores them."""
    if problem.takes_cuts:
        return replace(
            fit_cuts(problem, midway=problem.search.method == "paper"), recalibration=free.recalibration
        )
    if not problem.outcome(free).shortfall and not isinstance(problem.objective, OneSided):
        return free.recording("The requirements hold without any change to the rule.")
    priced = _priced(problem, calibrated(problem, free))
    if problem.search.method == "auto" and not problem.outcome(priced).shortfall:
        return priced.recording("The costs are adjusted just enough to meet the requirements.")
    rule = _swept(problem, priced, free)
    unproven = ["Under requirements, only rules made of thresholds are proven best."]
    return rule.recording(
        "Offsets were searched under the requirements.", *unproven * (problem.search.method == "exact")
    )


def calibrated(problem: Problem, free: Rule) -> Rule:
    """`free`, or a rule with better probabilities: prices work only as well as those."""
    if problem.search.method == "auto":
        return free
    from isocost.search.calibrate.recalibrate import fit_recalibration

    return problem.plain_rule(problem.objective.costs, fit_recalibration(problem.unconstrained()))


def _priced(problem: Problem, free: Rule) -> Rule:
    costs, requirements, start = objective_costs(problem, free), problem.requirements, None
    if len(problem) > 2 * _SAMPLE_ROWS:
        start = Pricing(class_sample(problem, _SAMPLE_ROWS), free, costs).solve(requirements)
    pricing = Pricing(problem, free, costs)
    return pricing.rule(requirements, pricing.solve(requirements, start))


def _swept(problem: Problem, priced: Rule, free: Rule) -> Rule:
    """Line sweeps that first close the shortfall and then improve the objective, from several starts."""
    few = len(problem) * problem.shape[1] <= _FEW_CELLS
    restarts = max(problem.search.restarts, _RESTARTS_ON_FEW_CELLS * few)
    found: list[tuple[Rule, Outcome]] = []
    for rule, broad in [
        (priced, False),
        (free, False),
        *((rule, True) for rule in (priced, *problem.plain_rules())),
    ]:
        met = any(not outcome.shortfall for _, outcome in found)
        if met and (problem.search.method == "auto" or (broad and not restarts)):
            break
        assert isinstance(rule.stage, Offsets)
        landscape = Landscape.of(problem, rule)
        offsets, outcome = (
            ascend_from_starts(landscape, restarts) if broad else ascend(landscape, rule.stage.offsets)
        )
        found.append((replace(rule.with_offsets(offsets), record=priced.record), outcome))
    return found[best_of([outcome for _, outcome in found])][0]


def refuse_if_unmet(problem: Problem, rule: Rule, outcome: Outcome) -> None:
    if not outcome.shortfall:
        return
    nearest, reached = levels_reached(problem, outcome)
    if rule.certificate is not None and rule.certificate.optimal:
        proven, verdict = True, "This is proven: no thresholds on these scores do"
    elif proven := _contradictory(problem):
        verdict = "This is proven: no decisions at all could, with these class sizes"
    else:
        verdict = "This is not proven impossible: the search is not exhaustive"
    raise InfeasibleError(
        f"No rule {'meets' if proven else 'was found that meets'} {' and '.join(nearest)} on the tuning "
        f"rows. The nearest reaches {reached}. {verdict}. Relax a requirement, or improve the scores.",
        nearest=nearest,
        proven=proven,
    )


def levels_reached(problem: Problem, outcome: Outcome) -> tuple[dict[str, float], str]:
    """Each requirement's value, and the same in words."""
    nearest = {str(each): float(each.measure.value(outcome.confusion)) for each in problem.requirements}
    reached = "; ".join(f"{each.measure.name} {number(nearest[str(each)])}" for each in problem.requirements)
    return nearest, reached


def _contradictory(problem: Problem) -> bool:
    """Whether no confusion matrix with these class sizes meets the requirements, by linear programming."""
    from scipy import optimize, sparse

    shares = problem.totals / problem.totals.sum()
    if any(not shares @ each.measure.whole.any(axis=1) for each in problem.requirements):
        return True
    slacks = sparse.vstack(
        [sparse.csr_array(-each.slack_table.reshape(1, -1)) for each in problem.requirements]
    )
    rows = sparse.kron(sparse.eye_array(problem.shape[0]), np.ones((1, problem.shape[1])))
    result = optimize.linprog(np.zeros(slacks.shape[1]), slacks, np.zeros(slacks.shape[0]), rows, shares)
    return bool(result.status == 2)
