import copy
import os
import subprocess
import sys

import numba
import numpy as np
import polars as pl
import pytest

import isocost
from isocost.base import compiling, kernels
from isocost.base.patience import patience
from isocost.models.knn.neighbours import Found
from tests.twins import binary_rows, class_rows


def test_other_code_can_compile_a_function_that_has_no_module():
    def generated(value):
        return value + 1

    generated.__module__ = None
    listener = compiling._CompileAnnouncer()
    with numba.core.event.install_listener("numba:compile", listener):
        assert numba.njit(generated)(1) == 2
    assert not listener.announced


def test_the_cache_follows_every_file_that_a_kernel_is_made_from(tmp_path):
    (tmp_path / "outer.py").write_text(
        "from isocost.base.kernels import kernel\nfrom bounds import bound\nfrom sizes import SIZE\n"
        "@kernel\ndef total(x):\n    return bound(x) + SIZE\n"
        "print(total(1), len(total._dispatcher.stats.cache_hits))"
    )

    def run(factor, size):
        (tmp_path / "sizes.py").write_text(f"SIZE = {size}")
        (tmp_path / "bounds.py").write_text(
            f"from isocost.base.kernels import inner\n@inner\ndef bound(x):\n    return {factor} * x"
        )
        command = [sys.executable, "-B", "-c", "import outer"]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    assert [run(2, 10), run(2, 10), run(3, 10), run(3, 20)] == ["12 0", "12 1", "13 0", "23 0"]


def test_a_stand_in_serves_small_jobs_until_patience_runs_out(monkeypatch):
    monkeypatch.setattr(kernels._Kernel, "_dispatcher", staticmethod(lambda values: "compiled"))
    monkeypatch.setattr(kernels._Kernel, "_is_saved", True)
    for spent, size, expected in ((0, 10, "stand-in"), (0, patience.cells, "compiled"), (9, 10, "compiled")):
        monkeypatch.setattr(patience, "spent", spent)
        job = kernels.kernel(lambda values: None)
        kernels.stands_in_for(job)(lambda values: "stand-in")
        assert job(np.empty(size)) == expected


@pytest.mark.parametrize("scale", [1e-320, 1.0, 1e307])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_places_among_edges_are_those_of_a_search(scale, dtype):
    with np.errstate(all="ignore"):
        values = np.append(np.random.default_rng(0).normal(size=40_000).round(3) * scale, [-np.inf, np.inf])
        edges, values = np.sort(values[-200:].astype(dtype).astype(float)), values.astype(dtype)
        edges = np.append(edges, np.nan)  # as padding
        assert (kernels.places_among(edges, values) == edges.searchsorted(values, side="right")).all()


def comparable(name, result, arguments):
    if name == "search":  # what lies beyond each count, and the order of ties, is left open
        found = Found(*arguments[-1])
        found.order_ties()
        filled = np.arange(found.distances.shape[1]) < found.counts[:, None]
        return [found.counts, found.distances[filled], found.neighbours[filled]]
    return [*(result if isinstance(result, tuple) else [result]), *arguments]


def jobs(rng):
    isocost.tune(*binary_rows(rng, 70_000))
    for rows, ties, weighted in (
        (40, True, True),
        (900, False, True),
        (5000, True, False),
        (5000, False, True),
    ):
        weights = rng.choice([0, 0.1, 1, 3.3], rows) if weighted else None
        y, scores = binary_rows(rng, rows, ties=ties)
        for method, objective in (("auto", "accuracy"), ("exact", "f1")):
            isocost.tune(y, scores, sample_weight=weights, method=method, objective=objective)
        isocost.roc_auc(y, scores, sample_weight=weights)
        isocost.roc_curve(y, scores, sample_weight=weights).hull()
        y, scores = class_rows(rng, min(rows, 300), 4, ties=ties)
        weights = weights[: len(y)] if weighted else None
        isocost.tune(y, scores, sample_weight=weights, method="ascent")
        X = pl.DataFrame(
            {"a": scores[:, 0], "b": np.where(y, scores[:, 1], np.nan), "c": list(map(str, y % 2))}
        )
        for model in (isocost.NaiveBayes(), isocost.NaiveBayes(numbers="gaussian"), isocost.JointBayes()):
            model.fit(X, y, sample_weight=weights).predict_proba(X)
        isocost.MixedKNN(weights="distance").fit(X, y).predict_proba(X)


def test_stand_ins_agree_with_their_kernels_to_the_last_bit(monkeypatch):
    compared = set()

    def both(kernel, *arguments):
        name, copies = kernel.py_func.__name__, copy.deepcopy(arguments)
        result = kernel._dispatcher(*arguments)
        if kernel.stand_in is not None:
            with np.errstate(all="ignore"):
                other = kernel.stand_in.function(*copies)
            np.testing.assert_equal(
                comparable(name, other, copies), comparable(name, result, arguments), name
            )
            compared.add(name)
        return result

    monkeypatch.setattr(kernels._Kernel, "__call__", both)
    jobs(np.random.default_rng(0))
    assert compared >= {"search", "cast_votes", "_mark_splits", "_find_bins", "_normalise"}


@pytest.mark.parametrize("command", ["tune scores.csv --label y", "train scores.csv --label y -o model.json"])
def test_a_small_job_does_not_load_numba(command, tmp_path):
    y, scores = class_rows(np.random.default_rng(0), 100, 3)
    pl.DataFrame(scores, schema=["p_0", "p_1", "p_2"]).with_columns(y=y).write_csv(tmp_path / "scores.csv")
    code = "import sys; sys.modules['numba'] = None; from isocost.cli.app import main; main()"
    subprocess.run(
        [sys.executable, "-c", code, *command.split()], cwd=tmp_path, check=True, capture_output=True
    )
