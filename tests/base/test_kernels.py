import copy
import os
import subprocess
import sys

import numba
import numpy as np
import polars as pl
import pytest

import isocost
from isocost.base import compiling, kernels, sizes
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
        "print(total.compiled(1), len(total.compiled.stats.cache_hits))"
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


def test_a_kernel_is_compiled_once_its_arguments_are_large_alone_or_added_up(monkeypatch):
    monkeypatch.setattr(kernels.kernel, "compiled", staticmethod(lambda values: "compiled"))

    def ways(function, *lengths):
        job = kernels.kernel(function)
        return [job(np.empty(size)) or "interpreted" for size in lengths]

    def at_once(values):
        kernels.each(len(values))

    monkeypatch.setitem(sys.modules, "isocost.base.compiling", None)
    assert ways(at_once, *[100_000] * 50)[35::10] == ["interpreted", "compiled"]  # numba is loaded already
    monkeypatch.delitem(sys.modules, "isocost.base.compiling")
    assert ways(at_once, 10, sizes.LARGE, 10) == ["interpreted", "compiled", "compiled"]
    assert ways(at_once, *[100_000] * 400)[299::100] == ["interpreted", "compiled"]
    assert ways(lambda values: None, *[100_000] * 6)[3::2] == ["interpreted", "compiled"]


@pytest.mark.parametrize("scale", [1e-320, 1.0, 1e307])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_places_among_edges_are_those_of_a_search(scale, dtype):
    with np.errstate(all="ignore"):
        values = np.append(np.random.default_rng(0).normal(size=40_000).round(3) * scale, [-np.inf, np.inf])
        edges, values = np.sort(values[-200:].astype(dtype).astype(float)), values.astype(dtype)
        edges = np.append(edges, np.nan)  # as padding
        assert (kernels.places_among(edges, values) == edges.searchsorted(values, side="right")).all()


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


def test_kernels_give_the_same_bits_interpreted_and_compiled(monkeypatch):
    compared = set()

    def both(kernel, *arguments):
        name, copies = kernel.py_func.__name__, copy.deepcopy(arguments)
        result = kernel.compiled(*arguments)
        with np.errstate(all="ignore"):
            np.testing.assert_equal((kernel.py_func(*copies), copies), (result, arguments), name)
        compared.add(name)
        return result

    monkeypatch.setattr(kernels.kernel, "__call__", both)
    monkeypatch.setattr(kernels.kernel, "repays_compiling", lambda *_: False)
    jobs(np.random.default_rng(0))
    assert compared >= {
        "cast_votes",
        "_mark_splits",
        "_find_bins",
        "_fill_buckets",
        "rerank_rows",
        "best_gap",
    }


@pytest.mark.parametrize("ties", [False, True])
def test_pruning_changes_no_result(ties, monkeypatch):
    rng = np.random.default_rng(1)
    y, scores = class_rows(rng, 400, 4, ties=ties)
    weights, found = rng.choice([0, 0.1, 1, 3.3], len(y)), []
    for prunes in (False, True):
        monkeypatch.setattr(kernels.kernel, "repays_compiling", lambda *_, prunes=prunes: prunes)
        rule = isocost.tune(y, scores, sample_weight=weights, method="ascent")
        model = isocost.MixedKNN(weights="distance").fit(scores[100:], y[100:])
        found.append((rule.as_offsets.offsets, model.predict_proba(scores), model.kneighbors(scores)))
    np.testing.assert_equal(*found)


@pytest.mark.parametrize("command", ["tune scores.csv --label y", "train scores.csv --label y -o model.json"])
def test_a_small_job_does_not_load_numba(command, tmp_path):
    y, scores = class_rows(np.random.default_rng(0), 100, 3)
    pl.DataFrame(scores, schema=["p_0", "p_1", "p_2"]).with_columns(y=y).write_csv(tmp_path / "scores.csv")
    code = "import sys; sys.modules['numba'] = None; from isocost.cli.app import main; main()"
    subprocess.run(
        [sys.executable, "-c", code, *command.split()], cwd=tmp_path, check=True, capture_output=True
    )
