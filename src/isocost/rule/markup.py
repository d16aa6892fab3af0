"""A rule as HTML."""

from isocost.display.markup import text_block
from isocost.rule.rule import Rule


def rule_html(rule: Rule) -> list[str]:
    return [text_block(rule.summary())]
