"""Scores, costs, objectives, requirements, and the rule with its saved form."""
