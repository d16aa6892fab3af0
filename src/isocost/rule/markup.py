"""A rule and its costs as HTML."""

from isocost.display.markup import WIDEST_TABLE, html_table, paragraph, text_block
from isocost.goal.costs import Costs
from isocost.rule.rule import Rule
from isocost.rule.summary import describe


def rule_html(rule: Rule) -> list[str]:
    """What the rule does and how it was learned; then its costs, if it has any."""
    description = describe(rule)
    opening, _, cases = description.partition("\n")
    history = rule.summary().removeprefix(description).strip().splitlines()
    text = paragraph(opening, bold=True) + text_block(cases) + "".join(map(paragraph, history))
    return [text] if rule.costs is None else [text, _costs_html(rule.costs)]


def _costs_html(costs: Costs) -> str:
    if max(costs.constant.shape) > WIDEST_TABLE:
        return text_block(str(costs))
    lines = [
        [label, *(costs.cell(row, column) for column in range(len(costs.actions)))]
        for row, label in enumerate(costs.classes)
    ]
    return html_table([["actual \\ decided", *costs.actions], *lines], "What each decision costs")
