"""How a rule was learned, in words."""

from isocost.base.text import counted, listing, number
from isocost.display.words import PROFIT
from isocost.goal.goal import Goal
from isocost.goal.search import Search
from isocost.rule.record import Certificate, Record, RequirementResult


def history(goal: Goal, search: Search, record: Record, interval: tuple[float, ...] | None) -> list[str]:
    """`interval` is the threshold's, on the user's scale."""
    lines = (
        [] if interval is None else [f"The threshold's 95% interval is {' to '.join(map(number, interval))}."]
    )
    lines += record.notes
    if record.unlearned:
        lines.append(f"Not learned, for lack of tuning rows: {listing(record.unlearned)}.")
    if record.value is not None:
        sign, title = (-1, PROFIT) if goal.objective.name == "cost" and record.value < 0 else (1, goal.title)
        baseline = (
            "" if record.default_value is None else f" (default rule: {number(sign * record.default_value)})"
        )
        mix = "" if goal.priors is None else " at the class mix in use"
        lines.append(
            f"On its {counted(record.rows, 'tuning row')}{mix}, method {search.method} reaches "
            f"{title} {number(sign * record.value)}{baseline}."
        )
        if record.unconstrained_value is not None:
            lines.append(
                f"Without the requirements it would reach {number(sign * record.unconstrained_value)}."
            )
    lines += [_requirement(result, goal) for result in record.requirements]
    return lines if record.certificate is None else [*lines, _certificate(record.certificate)]


def _requirement(result: RequirementResult, goal: Goal) -> str:
    value = "undefined" if result.value is None else number(result.value)
    line = f"{result.requirement}: {value} on the tuning rows"
    if not result.measured:
        line = f"{result.requirement}: no figure, as some scores never got a label"
    elif result.value is None and result.requirement.startswith("ratio("):
        return f"{line}, as nobody is flagged: every group's figure is 0, so the groups are treated alike."
    if goal.confidence is None or (result.measured and result.value is None):  # as when its labels are off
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
