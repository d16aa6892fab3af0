"""`check`: a frozen rule on other labelled rows, such as another site's or a later month's."""

from dataclasses import dataclass
from typing import Any

from isocost.assess.assessment import side_by_side
from isocost.assess.figures import Performance, gain_of, performance_of
from isocost.base.errors import InputError
from isocost.base.text import counted, listing, number, printable
from isocost.goal.costs import Costs
from isocost.goal.objectives import Objective
from isocost.inputs.frames import check_length
from isocost.inputs.labels import encode_labels
from isocost.inputs.rows import read_rows
from isocost.inputs.score_input import class_codes, read_scores
from isocost.rule.rule import Rule
from isocost.search.problem.reading import checked_problem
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
    checked = read_scores(scores, rule.format)
    codes = class_codes(*encode_labels(y), rule.format.classes)
    check_length(checked, "scores", len(codes))
    changes = {"objective": objective, "require": require}
    if objective is not None:
        extra = [action for action in rule.actions if action not in rule.format.classes]
        changes["reject"] = extra[0] if extra and not isinstance(objective, Costs) else None
    goal = rule.goal.changed(priors=priors, **{name: v for name, v in changes.items() if v is not None})
    if goal.objective.actions != rule.actions:
        raise InputError(f"The objective must have the rule's decisions, {listing(rule.actions)}.")
    given = {"sample_weight": sample_weight, "groups": groups, "data": data}
    rows = read_rows(len(codes), given, labels=codes, reads=goal.reads | rule.stage.reads, beside=scores)
    problem = checked_problem(rows, checked, goal, rule.search)
    learned, default = (
        problem.decide(rule),
        problem.decide(problem.with_goal(priors=rule.goal.priors).default_rule),
    )
    figures = [performance_of(problem, decisions) for decisions in (default, learned)]
    return Check(goal.objective, len(codes), figures[0], figures[1], gain_of(problem, default, learned))
