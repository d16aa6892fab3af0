"""A rule in words."""

from isocost.rule.rule import Rule
from isocost.rule.stages import wording


def axis_name(rule: Rule) -> str:
    return wording.axis_name(rule.format, rule.as_cuts.axis)
