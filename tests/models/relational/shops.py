"""A small random database with every kind of link."""

import numpy as np
import polars as pl

from isocost.models.relational.database import Database

LINKS = [
    ("people", "friend", "people"),
    ("people", "town", "towns"),
    ("orders", "buyer", "people"),
    ("orders", "payer", "people"),
    ("orders", "item", "items"),
    ("towns", "mayor", "people"),
]


def shop_rows(seed, people=8):
    rng = np.random.default_rng(seed)

    def table(rows, **choices):
        cells = {
            name: [None if rng.random() < 0.15 else options[rng.integers(len(options))] for _ in range(rows)]
            for name, options in choices.items()
        }
        return [{"id": row} | {name: cells[name][row] for name in cells} for row in range(rows)]

    everyone = range(people)
    return {
        "people": table(people, friend=everyone, town=range(3), hat="xyz", age=[20.0, 30.0, 45.0, 60.0]),
        "towns": table(3, mayor=everyone, coast="yn"),
        "orders": table(2 * people, buyer=everyone, payer=everyone, item=range(4), size=[1.0, 2.0, 5.0]),
        "items": table(4, kind="pqr"),
    }


def shop_database(rows, links=LINKS, frame=pl.DataFrame, **options):
    texts = [f"{child}.{column} -> {parent}.id" for child, column, parent in links]
    return Database({name: frame(table) for name, table in rows.items()}, "people", texts, **options)


def shop_labels(people):
    return np.array(["a", "b", "c"])[np.arange(people) % 3]
