"""Timing, printing and generated scores, shared by the benchmarks."""

import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import wraps
from itertools import islice

import numpy as np

from isocost.base import sizes

TINY = False  # `benchmarks.tiny` sets it, before it imports any benchmark


def sized(full, tiny):
    return tiny if TINY else full


def few(items):
    """All of them or, in a tiny run, the first."""
    return list(islice(items, sized(None, 1)))


def optional(result):
    """In a tiny run, a function that calls a peer gives `result` in its place."""
    return lambda function: wraps(function)(lambda *_, **__: result) if TINY else function


def workers_for(count, context=None):
    return ThreadPoolExecutor(1) if TINY else ProcessPoolExecutor(count, context)


def timed(work, *, seconds=1.0, most=200):
    """The best time of repeated calls, and the result. A call slower than `seconds` runs once."""
    best, spent = float("inf"), 0.0
    for _ in range(sized(most, 1)):
        start = time.perf_counter()
        result = work()
        took = time.perf_counter() - start
        best, spent = min(best, took), spent + took
        if spent > seconds:
            break
    return best, result


def timed_warm(work, **options):
    """Like `timed`, after one call that compiles and imports."""
    if not TINY:
        sizes.LARGE = 0  # a long-lived process ends up with the compiled kernels
        work()
    return timed(work, **options)


def duration(seconds):
    if seconds < 0.9995:
        return f"{seconds * 1000:.3g} ms"
    return f"{seconds:.3g} s" if seconds < 100 else f"{seconds:,.0f} s"


def print_header(*names):
    """Start a Markdown table."""
    print()
    print_row(*names)
    print_row(*["---"] * len(names))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def binary_scores(rows, *, seed=0, share=0.3):
    """Labels, and the probabilities of a useful but biased model."""
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < share).astype(np.int64)
    return y, 1 / (1 + np.exp(-(rng.normal(size=rows) + 1.5 * y - 0.3)))


def class_scores(rows, classes, *, seed=0, skewed=False, signal=2.0):
    """Labels, and the probabilities of a useful model with a bias for each class."""
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, classes + 1) ** (1.5 if skewed else 0.0)
    y = rng.choice(classes, rows, p=shares / shares.sum())
    scores = rng.normal(size=(rows, classes))
    scores[np.arange(rows), y] += signal
    scores += rng.normal(scale=0.7, size=classes)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=1, keepdims=True)
    return y, scores
