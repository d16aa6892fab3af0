"""The command as a process: what it loads, and what it leaves behind when it is stopped."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import isocost
from tests.streaming.tables import two_classes

resource = pytest.importorskip("resource")

SMALL_CHUNKS = "import isocost.tables.formats.content as c; c.BLOCK_BYTES = 1 << 18\n"
# Says when the first chunk has been written, and then waits to be stopped.
PAUSE = """
import time, isocost.tables.writer as w
plain, calls = w._for_csv, []
def pause(column):
    calls.append(1)
    if len(calls) == 2:
        print("writing", flush=True)
        time.sleep(60)
    return plain(column)
w._for_csv = pause
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = two_classes(30_000).select("y", "p")
    frame.write_csv("new.csv")
    isocost.tune(frame["y"], frame["p"], method="exact").save("rule.json")
    return tmp_path


def start(*arguments, setup="", **options):
    program = f"{setup}\nfrom isocost.cli.app import main; main()"
    options = {
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
        "env": os.environ | {"TMPDIR": "."},
    } | options
    return subprocess.Popen([sys.executable, "-c", program, *arguments], text=True, **options)


def assert_untouched(name):
    assert {path.name for path in Path().iterdir()} == {"new.csv", "rule.json", name}
    assert Path(name).read_text() == "earlier"


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["--help"], ["numpy", "polars"]), (["apply", "rule.json", "-"], ["numba", "scipy", "sklearn", "dask"])],
)
def test_heavy_libraries_are_not_loaded(arguments, unwanted):
    process = start(
        *arguments, setup=f"import sys; sys.modules.update(dict.fromkeys({unwanted}))", stdin=subprocess.PIPE
    )
    out, err = process.communicate("p\n0.99\n")
    assert (process.returncode, err) == (0, "")
    assert out.startswith(("Usage: isocost", "decision\n1"))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_the_earlier_file(stop):
    Path("out.csv").write_text("earlier")
    # A shell starts background jobs with Ctrl-C ignored.
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    process = start("apply", "rule.json", "new.csv", "-o", "out.csv", setup=listen + SMALL_CHUNKS + PAUSE)
    assert process.stdout.readline() == "writing\n"
    process.send_signal(stop)
    assert process.communicate(timeout=30) == ("", "")
    assert process.returncode == 128 + stop
    assert_untouched("out.csv")


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_disk_that_fills_up_leaves_the_earlier_file(name):
    Path(name).write_text("earlier")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))\n"
    process = start("apply", "rule.json", "new.csv", "--keep", "p", "-o", name, setup=SMALL_CHUNKS + limit)
    _, err = process.communicate()
    assert (process.returncode, err) == (2, f"Error: {name}: File too large.\n")
    assert_untouched(name)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_standard_output_is_an_error():
    with Path("/dev/full").open("w") as full:
        process = start("apply", "rule.json", "new.csv", stdout=full)
        _, err = process.communicate()
    assert (process.returncode, err) == (2, "Error: No space left on device.\n")


def test_a_closed_pipe_ends_quietly():
    process = start("apply", "rule.json", "new.csv", "--keep", "p")
    assert process.stdout.readline() == "p,decision\n"
    process.stdout.close()
    assert process.stderr.read() == ""
    assert process.wait() != 0


def test_version_and_unknown_commands(command):
    assert command("--version").out == f"isocost {isocost.__version__}\n"
    outcome = command("tuen")
    assert outcome.status == 2
    assert "tune" in outcome.err


def test_a_forked_child_gets_an_error_and_does_not_hang():
    program = """
import os, signal, isocost
rule = isocost.load("rule.json")
isocost.apply_large(rule, "new.csv", "out.csv")
if not os.fork():
    signal.alarm(20)
    isocost.apply_large(rule, "new.csv", "out.csv")
os.wait()
"""
    assert "spawn" in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
