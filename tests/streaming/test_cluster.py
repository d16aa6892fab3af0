import os
from pathlib import Path

import numpy as np
import pytest

import isocost
from isocost.cli.app import run
from isocost.streaming.apply import apply_large
from isocost.streaming.passes.chunks import FileChunks
from isocost.streaming.passes.cluster import connected
from isocost.streaming.tune import tune_large
from isocost.tables.source import Source
from tests.streaming.tables import four_classes, save, two_classes

distributed = pytest.importorskip("distributed")

pytestmark = pytest.mark.usefixtures("tiny_memory")


@pytest.fixture(scope="module")
def address():
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
    ) as cluster:
        yield cluster.scheduler_address


def rule_of(table, label="y", **options):
    return tune_large(table, label, method="ascent", cv=None, **options).rule.to_dict()


def test_the_workers_read_the_chunks(address, tmp_path):
    chunks = FileChunks(Source(save(two_classes(), tmp_path / "a.csv")))
    with connected(address):
        processes = set(chunks.map(lambda chunk: os.getpid(), ["y"], [], "Testing"))
    assert len(processes) == 2
    assert os.getpid() not in processes


def test_the_commands_give_the_local_results(address, tmp_path):
    table = str(save(four_classes(), tmp_path / "a.csv"))
    for name, options in {"local": [], "cluster": ["--scheduler", address]}.items():
        rule, decisions = (str(tmp_path / f"{name}.{suffix}") for suffix in ("json", "csv"))
        assert (
            run(["tune", table, "--label", "y", "--method", "ascent", "--cv", "0", "-o", rule, *options]) == 0
        )
        assert run(["apply", rule, table, "-o", decisions, *options]) == 0
    for suffix in ("json", "csv"):
        assert (tmp_path / f"local.{suffix}").read_bytes() == (tmp_path / f"cluster.{suffix}").read_bytes()


def test_dask_frames_and_arrays_give_the_local_results(address, tmp_path):
    import dask.array
    import dask.dataframe

    frame = two_classes().select("y", "p")
    local = tune_large(save(frame, tmp_path / "a.parquet"), "y", method="ascent", cv=None).rule
    spread = dask.dataframe.from_pandas(frame.to_pandas(), npartitions=5)
    y, p = (
        dask.array.from_array(frame[name].to_numpy(), chunks=size)
        for name, size in (("y", 3000), ("p", 7000))
    )
    with connected(address):
        assert rule_of(spread) == local.to_dict()
        assert rule_of(p, y)["stage"] == local.to_dict()["stage"]
        np.testing.assert_array_equal(apply_large(local, p).compute(), local.predict(frame))
        decided = apply_large(local, spread, keep=["y"]).compute()
    assert decided["decision"].tolist() == local.predict(frame).tolist()
    assert decided["y"].tolist() == frame["y"].to_list()


def test_an_error_on_a_worker_keeps_its_line(address, tmp_path):
    frame = two_classes()
    rule = isocost.tune(frame["y"], frame["p"], method="exact")
    frame[15_000, "p"] = None
    with connected(address), pytest.raises(isocost.InputError, match="line 15002: 'p' is missing"):
        apply_large(rule, save(frame, tmp_path / "a.csv"), tmp_path / "out.csv")


def test_a_worker_lost_part_way_changes_nothing(address, tmp_path, monkeypatch):
    frame = two_classes().select("y", "p")
    path, mark = save(frame, tmp_path / "a.parquet"), str(tmp_path / "lost")
    local, plain_map = rule_of(path), FileChunks.map

    def map_and_lose_a_worker(self, work, names, numeric, task):
        def doomed(chunk):
            if task == "Tallying" and chunk.lines[0] > 8_000 and not Path(mark).exists():
                Path(mark).touch()
                os._exit(1)
            return work(chunk)

        return plain_map(self, doomed, names, numeric, task)

    monkeypatch.setattr(FileChunks, "map", map_and_lose_a_worker)
    with connected(address):
        assert rule_of(path) == local
    assert Path(mark).exists()
