"""Requirements over a column: a level in each group, or a limit on the gap or the ratio between groups."""
