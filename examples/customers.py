"""Generate customers, their orders and the products ordered, with a schema that ties them together.

    python examples/customers.py shop
    isocost evaluate shop/shop.toml --model 1bc --model 1bc2

A customer's own columns say little about who leaves. Those who do had more late deliveries, paid less,
ordered a little less often, and bought more of the poorly rated products, two links away.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

LINKS = ["orders.customer_id -> customers.customer_id", "orders.product_id -> products.product_id"]

SCHEMA = f"""\
root = "customers"
label = "status"
links = [
    "{LINKS[0]}",
    "{LINKS[1]}",
]

[tables]
customers = "customers.{{suffix}}"
orders = "orders.{{suffix}}"
products = "products.{{suffix}}"
"""


def generate(customers=2000, orders_each=8, products=200, seed=0):
    """The three tables, by name. The orders come in no order."""
    rng = np.random.default_rng(seed)
    # Three hidden traits shape a customer's orders, and together with chance decide who leaves.
    bad_luck, thrift, poor_taste = rng.normal(size=(3, customers))
    age = rng.integers(18, 80, customers)
    risk = 1.6 * bad_luck + thrift + 1.6 * poor_taste - 0.015 * (age - 50) - 0.8
    left = rng.random(customers) < _logistic(risk)
    counts = rng.poisson(orders_each * np.exp(-0.15 * thrift - 0.15**2 / 2))
    buyer = rng.permutation(np.repeat(np.arange(customers), counts))
    poor = rng.random(len(buyer)) < _logistic(1.2 * poor_taste[buyer] - 2)
    poor_products = products // 4
    product = np.where(
        poor, rng.integers(poor_products, size=len(buyer)), rng.integers(poor_products, products, len(buyer))
    )
    late = rng.random(len(buyer)) < _logistic(1.2 * bad_luck[buyer] - 2)
    is_poor = np.arange(products) < poor_products
    return {
        "customers": pl.DataFrame(
            {
                "customer_id": np.arange(customers),
                "age": age,
                "region": _pick(["north", "east", "south", "west"], rng.integers(4, size=customers)),
                "status": _pick(["stayed", "left"], left),
            }
        ),
        "orders": pl.DataFrame(
            {
                "order_id": np.arange(len(buyer)),
                "customer_id": buyer,
                "product_id": product,
                "amount": rng.lognormal(3.5 - 0.4 * thrift[buyer], 0.7).round(2),
                "channel": _pick(["web", "app", "phone"], rng.integers(3, size=len(buyer))),
                "delivery": _pick(["on time", "late"], late),
            }
        ),
        "products": pl.DataFrame(
            {
                "product_id": np.arange(products),
                "department": _pick(["home", "garden", "toys", "tools"], rng.integers(4, size=products)),
                "rating": rng.normal(np.where(is_poor, 2.4, 4.2), 0.3).clip(1, 5).round(1),
            }
        ),
    }


def write(tables, folder, suffix="csv"):
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        (table.write_csv if suffix == "csv" else table.write_parquet)(folder / f"{name}.{suffix}")
    (folder / "shop.toml").write_text(SCHEMA.format(suffix=suffix), encoding="utf-8")


def _logistic(log_odds):
    return 1 / (1 + np.exp(-log_odds))


def _pick(names, codes):
    return pl.Series(names).gather(codes.astype(np.int64))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("--customers", type=int, default=2000)
    parser.add_argument("--orders-each", type=float, default=8)
    parser.add_argument("--format", choices=["csv", "parquet"], default="csv")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    write(generate(given.customers, given.orders_each, seed=given.seed), given.folder, given.format)
