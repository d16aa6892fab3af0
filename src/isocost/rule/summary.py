"""A rule in words."""

import numpy as np

from isocost.base.text import counted, exp_number, listing, number, printable, table
from isocost.goal.goal import Goal
from isocost.rule.record import Certificate, RequirementResult
from isocost.rule.rule import Rule
from isocost.rule.stages.cuts import Cuts
from isocost.rule.stages.offsets import Offsets

_MOST_OFFSETS_SHOWN = 12


def summarize(rule: Rule) -> str:
    return "\n".join([describe(rule), *map(printable, _history(rule))])


def describe(rule: Rule) -> str:
    """What the rule does."""
    if isinstance(rule.stage, Cuts):
        return _describe_cuts(rule, rule.stage)
    return _describe_offsets(rule, rule.as_offsets)


def axis_name(rule: Rule) -> str:
    """What the rule's cuts are compared with."""
    assert isinstance(rule.stage, Cuts)
    format = rule.format
    low, high = (format.classes[format.ladder[end]] for end in (0, -1))
    if rule.stage.axis == "odds":
        return f"p({high}) / p({low})"
    if rule.stage.axis == "difference":
        return f"score({high}) - score({low})"
    return f"p({high})" if format.kind == "probability" else format.columns[0] if format.columns else "score"


def _describe_cuts(rule: Rule, stage: Cuts) -> str:
    actions = [rule.actions[choice] for choice in stage.choices]
    if not stage.cuts:
        return printable(f"Always decide {actions[0]}, whatever the score.")
    tests = [f"{axis_name(rule)} {_at_least(cut)}" for cut in stage.cuts]
    if len(tests) == 1:
        return printable(f"Decide {actions[1]} when {tests[0]}; otherwise {actions[0]}.")
    rows = [[action, f"when {test}"] for action, test in zip(actions[1:], tests, strict=True)]
    return "Decide the first that applies:\n" + table(
        [*reversed(rows), [actions[0], "otherwise"]], text_columns=2
    )


def _at_least(cut: float) -> str:
    """Every digit is shown, so that the sentence decides as the rule does."""
    below = float(np.nextafter(cut, -np.inf))
    return f"> {below!r}" if len(repr(below)) + 3 < len(repr(cut)) else f">= {cut!r}"


def _describe_offsets(rule: Rule, stage: Offsets) -> str:
    probability = "probability" if rule.recalibration is None else "recalibrated probability"
    if stage.costs is not None:
        own = rule.costs is not None and np.array_equal(rule.costs.constant, stage.costs.constant)
        cost = "expected cost" if own else "adjusted expected cost"
        opening = f"Take the decision with the least {cost} under the {probability} of each class"
    else:
        opening = f"Decide the class with the highest {probability}"
    if np.ptp(stage.offsets) == 0:
        return opening + "."
    offsets = stage.offsets - np.median(stage.offsets)
    shown = np.sort(np.argsort(-np.abs(offsets), kind="stable")[:_MOST_OFFSETS_SHOWN])
    on_log = stage.costs is None
    cells = [exp_number(offset) if on_log else number(offset) for offset in offsets[shown]]
    rows = [[f"  {rule.actions[place]}", cell] for place, cell in zip(shown, cells, strict=True)]
    lines = [opening + (" × weight:" if on_log else ", less a bonus:"), table(rows)]
    if hidden := len(offsets) - len(shown):
        lines.append(f"  and {hidden:,} more, nearer to {1 if on_log else 0}")
    return "\n".join(lines)


def _history(rule: Rule) -> list[str]:
    record, lines = rule.record, []
    if record.threshold_interval is not None:
        lines.append(
            "The threshold's 95% interval is {} to {}.".format(*map(number, record.threshold_interval))
        )
    lines += record.notes
    if record.unlearned:
        lines.append(f"Not learned, for lack of tuning rows: {listing(record.unlearned)}.")
    if record.value is not None:
        baseline = "" if record.default_value is None else f" (default rule: {number(record.default_value)})"
        mix = "" if rule.goal.priors is None else " at the class mix in use"
        lines.append(
            f"On its {counted(record.rows, 'tuning row')}{mix}, method {rule.search.method} reaches "
            f"{rule.goal.title} {number(record.value)}{baseline}."
        )
    lines += [_requirement(result, rule.goal) for result in record.requirements]
    if record.unconstrained_value is not None:
        lines.append(f"Without the requirements it would reach {number(record.unconstrained_value)}.")
    return lines if record.certificate is None else [*lines, _certificate(record.certificate)]


def _requirement(result: RequirementResult, goal: Goal) -> str:
    value = "undefined" if result.value is None else number(result.value)
    line = f"{result.requirement}: {value} on the tuning rows"
    if goal.confidence is None:
        return line + "."
    sure = f"{100 * goal.confidence:g}% confidence"
    return f"{line}; it holds on new rows with {sure}."


def _certificate(certificate: Certificate) -> str:
    if certificate.optimal:
        return f"Proven best on the tuning rows among all {certificate.family}."
    stopped = f"Stopped by {certificate.stopped_by}" if certificate.stopped_by else "Not proven best"
    return (
        f"{stopped}: no {certificate.family} reach better than {number(certificate.bound)} "
        f"on the tuning rows (a gap of {number(certificate.gap)})."
    )
