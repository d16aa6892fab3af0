"""RelationalBayes beside featuretools with gradient boosting, and Khiops, on generated customers and orders.

Each contender starts from the same pandas frames, follows two links, learns from four fifths of the customers
and classifies the rest. Each runs in a process of its own, so that its peak memory can be told.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import duration, print_header, print_row, sized, workers_for
from examples.customers import LINKS, generate
from isocost.base import sizes


def with_isocost(model, tables, y, train, tuned=False):
    import isocost

    database, classifier = (
        isocost.Database(tables, "customers", LINKS),
        isocost.RelationalBayes(model, depth=2),
    )
    classifier = isocost.TunedClassifier(classifier) if tuned else classifier
    return classifier.fit(database[train], y[train]).predict(database[~train])


def with_featuretools(tables, y, train):
    import featuretools
    from sklearn.ensemble import HistGradientBoostingClassifier

    entities = featuretools.EntitySet()
    for name, table in tables.items():
        text = dict.fromkeys(table.select_dtypes(exclude="number"), "Categorical")
        entities.add_dataframe(table.copy(), name, index=f"{name[:-1]}_id", logical_types=text)
    entities.add_relationship("customers", "customer_id", "orders", "customer_id")
    entities.add_relationship("products", "product_id", "orders", "product_id")
    features = featuretools.dfs(entityset=entities, target_dataframe_name="customers", max_depth=2)[0]
    features = features.loc[tables["customers"]["customer_id"]]
    return (
        HistGradientBoostingClassifier(random_state=0)
        .fit(features[train], y[train])
        .predict(features[~train])
    )


def with_khiops(tables, y, train):
    from khiops.sklearn import KhiopsClassifier

    def part(rows):
        customers = tables["customers"][rows]
        orders = tables["orders"][tables["orders"]["customer_id"].isin(customers["customer_id"])]
        # Its tables form a tree under the root, so the products are joined to the orders.
        orders = orders.merge(tables["products"], on="product_id").drop(columns=["order_id", "product_id"])
        key = ["customer_id"]
        return {"main_table": (customers, key), "additional_data_tables": {"orders": (orders, key)}}

    return KhiopsClassifier().fit(part(train), pd.Series(y[train], name="status")).predict(part(~train))


CONTENDERS = {
    "1bc": partial(with_isocost, "1bc"),
    "1bc2": partial(with_isocost, "1bc2"),
    "1bc2+rule": partial(with_isocost, "1bc2", tuned=True),
    "featuretools": with_featuretools,
    "khiops": with_khiops,
}


def measure(name, folder):
    """Seconds, accuracy and peak bytes. A first run on a small database pays for imports and compiling."""
    warnings.simplefilter("ignore")
    sizes.LARGE = sized(0, sizes.LARGE)
    for size in ("small", "full"):
        tables = {file.stem: pd.read_parquet(file) for file in (folder / size).iterdir()}
        y = tables["customers"].pop("status").to_numpy(object)
        train = np.arange(len(y)) % 5 > 0
        start = time.perf_counter()
        predicted = CONTENDERS[name](tables, y, train)
        seconds = time.perf_counter() - start
    peaks = [resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    return seconds, np.mean(predicted == y[~train]), 1024 * max(peaks)


def write_tables(folder, customers, orders_each):
    for size, count in (("small", 300), ("full", customers)):
        (folder / size).mkdir()
        for name, table in generate(count, orders_each, products=1000).items():
            table.write_parquet(folder / size / f"{name}.parquet")


def apart(work, *arguments):
    with workers_for(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--customers", type=int, default=100_000)
    parser.add_argument("--orders-each", type=int, default=50)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        apart(write_tables, Path(folder), given.customers, given.orders_each)
        print_header("Contender", "Fit and predict", "Accuracy", "Peak memory")
        for name in given.only:
            try:
                seconds, accuracy, peak = apart(measure, name, Path(folder))
            except ImportError as error:
                print_row(name, f"not run: {error}", "", "")
            else:
                print_row(name, duration(seconds), f"{accuracy:.1%}", f"{peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
