"""1BC and 1BC2 written straight from their definitions, with one loop for each sentence."""

import math
from collections import defaultdict


class Oracle:
    """`tables` holds lists of dictionaries with an "id"; a link is (table, column, parent)."""

    def __init__(self, tables, root, links, depth):
        self.tables, self.root, self.links, self.depth = tables, root, links, depth

    def neighbours(self, table, row, path):
        for link in self.links:
            child, column, parent = link
            if child == table and path[-1:] != ((link, "down"),):
                yield (
                    (link, "up"),
                    parent,
                    [other for other in self.tables[parent] if other["id"] == row[column]],
                )
            if parent == table:
                yield (
                    (link, "down"),
                    child,
                    [other for other in self.tables[child] if other[column] == row["id"]],
                )

    def walk(self, table, row, path=(), just_left=None):
        """Yield ("value", path, table, column, value) for cells and ("size", path, n) for collections."""
        keys = {"id"} | {column for child, column, _ in self.links if child == table}
        for column, value in row.items():
            if column not in keys and value is not None:
                yield "value", path, table, column, value
        if len(path) < self.depth:
            for step, end, rows in self.neighbours(table, row, path):
                rows = [other for other in rows if other is not just_left]
                if step[1] == "down":
                    yield "size", (*path, step), len(rows)
                for other in rows:
                    yield from self.walk(end, other, (*path, step), row)

    def scores(self, model, y):
        facts = [list(self.walk(self.root, row)) for row in self.tables[self.root]]
        classes = sorted(set(y))
        members = {c: [own for own, label in zip(facts, y, strict=True) if label == c] for c in classes}
        cells = {fact for own in facts for fact in own if fact[0] == "value"}
        values = defaultdict(set)
        for _, _, table, column, value in cells:
            values[table, column].add(value)
        return [
            [
                math.log((len(members[c]) + 1) / (len(y) + len(classes)))
                + self.evidence(model, own, members[c], cells, values)
                for c in classes
            ]
            for own in facts
        ]

    @staticmethod
    def evidence(model, own, members, cells, values):
        pooled, total = [fact for member in members for fact in member], 0.0

        def is_yes_or_no(fact):
            return model == "1bc" and any(direction == "down" for _, direction in fact[1])

        for fact in own:
            if fact[0] == "value" and not is_yes_or_no(fact):
                filled = sum(other[:4] == fact[:4] for other in pooled)
                total += math.log((pooled.count(fact) + 1) / (filled + len(values[fact[2:4]])))
            elif fact[0] == "size" and model == "1bc2":
                sizes = [other[2] for other in pooled if other[:2] == fact[:2]]
                stop = (len(sizes) + 1) / (len(sizes) + sum(sizes) + 2)
                total += math.log(stop) + fact[2] * math.log(1 - stop)
        for fact in filter(is_yes_or_no, cells):
            share = (sum(fact in member for member in members) + 1) / (len(members) + 2)
            total += math.log(share if fact in own else 1 - share)
        return total
