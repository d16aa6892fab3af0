"""Evidence about a rule, from rows that it has not seen."""
