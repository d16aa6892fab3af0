"""`check`: a frozen rule on other labelled rows, such as another site's or a later month's."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from isocost.assess.assessment import side_by_side
from isocost.assess.figures import Performance, gain_of, performance_of
from isocost.base.errors import InputError
from isocost.base.text import counted, listing, number, printable
from isocost.goal.costs import Costs
from isocost.goal.objectives import Objective, bind_objective
from isocost.goal.requirements import parse_requirements
from isocost.inputs.frames import check_length, row_weights
from isocost.inputs.labels import encode_labels
from isocost.inputs.mixes import read_mix
from isocost.inputs.score_input import class_codes, read_scores
from isocost.rule.rule import Rule
from isocost.search.problem.problem import Problem, check_mixes, read_groups
from isocost.stats.intervals import Interval


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """A rule beside the default rule on new rows. The attributes are like those of `Assessment`."""

    objective: Objective
    rows: int
    default: Performance
    learned: Performance
    gain: Interval

    @property
    def passed(self) -> bool:
        """Whether every requirement holds or, with none, the rule is not clearly worse than the default."""
        return self.learned.meets_requirements if self.learned.requirements else not self.gain.high < 0

    @property
    def verdict(self) -> str:
        results = self.learned.requirements
        if results:
            shown = [each for each in results if self.passed or not each.met]
            reason = "; ".join(
                f"{e.requirement} {'holds' if e.met else 'does not hold'} at {e.value}" for e in shown
            )
        else:
            values = (number(each.value.value) for each in (self.learned, self.default))
            reason = "{} is {} against the default rule's {}".format(self.objective, *values)
            reason += f", a gain of {self.gain}"
        return printable(f"{'PASS' if self.passed else 'FAIL'}: {reason}.")

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "passed": self.passed,
            "objective": str(self.objective),
            "rows": self.rows,
            "default": self.default.to_dict(),
            "learned": self.learned.to_dict(),
            "gain": self.gain.to_dict(),
        }

    def __repr__(self) -> str:
        rules = {"default rule": self.default, "this rule": self.learned}
        figures = side_by_side(rules, str(self.objective), self.objective.maximize)
        heading = f"On {counted(self.rows, 'row')}, with 95% intervals:"
        return f"{self.verdict}\n\n{heading}\n{figures}\n\n{self.learned.confusion}"


def check(
    rule: Rule,
    y: Any,
    scores: Any,
    *,
    data: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    priors: Any = None,
    require: Any = None,
    objective: Any = None,
) -> Check:
    """Apply a rule, unchanged, to labelled rows, and say whether it passes.

    Parameters
    ----------
    rule : Rule
    y, scores, data, sample_weight, groups, priors
        As for `isocost.tune`. Without `priors`, the figures are for these rows' own class mix.
    require, objective : optional
        By default, those that the rule was learned with. A function has to be given again.

    Examples
    --------
    >>> import isocost
    >>> rule = isocost.tune([0, 0, 1, 1], [0.1, 0.2, 0.3, 0.4], require="recall[1] >= 0.9")
    >>> check(rule, [0, 1, 1], [0.1, 0.15, 0.5]).passed
    False
    """
    if not isinstance(rule, Rule):
        raise InputError(f"check needs a rule from tune; got {type(rule).__name__}.")
    checked, format, record = read_scores(scores, rule.format), rule.format, rule.record
    codes = class_codes(*encode_labels(y), format.classes)
    check_length(checked, "scores", len(codes))
    goal, data = _objective(rule, objective), scores if data is None else data
    texts = [each.requirement for each in record.requirements] if require is None else require
    problem = Problem(
        codes,
        checked,
        goal,
        parse_requirements(texts, goal, format.positive),
        row_weights(sample_weight, len(codes)),
        read_mix(priors, "priors", format, ordered=True),
        groups=None if groups is None else read_groups(groups, len(codes)),
        amounts=goal.costs.amounts(data, len(codes)) if goal.costs else {},
        ordered=record.ordered,
    )
    check_mixes(problem)
    learned, default = (
        rule.decide(checked, rule.amounts(data, len(codes))),
        problem.decide(_default(problem, rule)),
    )
    figures = [performance_of(problem, decisions) for decisions in (default, learned)]
    return Check(goal, len(codes), figures[0], figures[1], gain_of(problem, default, learned))


def _default(problem: Problem, rule: Rule) -> Rule:
    """The default rule with the correction for the class mix that it had at tuning."""
    trained, in_use = rule.record.trained_priors, rule.record.priors
    if trained is None:
        return problem.default_rule
    return replace(
        problem, trained_priors=np.array(trained), priors=np.array(in_use) if in_use else None
    ).default_rule


def _objective(rule: Rule, objective: Any) -> Objective:
    format, record = rule.format, rule.record
    if objective is None and record.objective == "function":
        raise InputError(
            "A rule's file cannot hold its objective function. Pass it again, or another objective."
        )
    if objective is None:
        objective = rule.costs if record.objective == "cost" else record.objective
    extra = [action for action in rule.actions if action not in format.classes]
    goal = bind_objective(
        objective,
        format.classes,
        positive=format.positive,
        order=format.declared if record.ordered else None,
        reject=extra[0] if extra and not isinstance(objective, Costs) else None,
    )
    if goal.actions != rule.actions:
        raise InputError(f"The objective must have the rule's decisions, {listing(rule.actions)}.")
    return goal
