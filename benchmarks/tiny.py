"""Run every benchmark on a tiny generated input, with no peers: python -m benchmarks.tiny [TEXT ...]

The figures mean nothing. It shows that each command still runs, and prints the tables in the docs.
"""

import io
import runpy
import sys
import tempfile
import time
import traceback
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import harness
from benchmarks.pages import PAGES, STAMPED, arguments_of, tables_for

# What each benchmark gets after its own arguments. The sizes that have no flag are given to `harness.sized`.
FLAGS = {
    "labelling.estimates": "--runs 1",
    "labelling.peers": "--runs 1",
    "labelling.rules": "--runs 1 --rows 2000",
    "models.bayes": "--rows 200",
    "models.knn": "--rows 100 --columns 3",
    "models.knn_leave_one_out": "--rows 200",
    "models.paper_tables": "--seeds 1 --work-limit 1000",
    "models.relational": "--seeds 1",
    "models.relational_speed": "--only 1bc --customers 300 --orders-each 3",
    "rules.drift": "--runs 1",
    "rules.fairness": "--runs 1",
    "rules.labels": "--repeats 1",
    "rules.networks": "--methods auto --draws 1",
    "rules.quality": "--rows 90 --models logistic --methods auto isotonic",
    "rules.safety": "--seeds 1",
    "rules.segments": "--seeds 1",
    "rules.verdicts": "--runs 1 --rows 30",
    "speed.large_files": "--scale 0.001 --folder DATA/large",
    "speed.search": "--size 200x3",
}
# No page shows these.
UNSTAMPED = [
    "rules.drift DATA adapt alarms",
    "speed.auto two thousand",
]


def write_data(folder):
    """Files like those of the public data sets."""
    rng, (y, scores) = np.random.default_rng(0), harness.class_scores(4_100, 3)
    rare, chances = harness.binary_scores(4_000, share=0.025)
    logits = rng.normal(-1, 2, (200, 3))
    table = pl.DataFrame(np.log(scores).round(1), ["a", "b", "c"]).with_columns(pl.Series("class", y))
    groups = {name: rng.integers(2, size=len(y)) for name in ("sex", "race")}
    people = pl.DataFrame({"y": 1 * (y == 0), "score_logistic": scores[:, 0], "other": 0.5, **groups})
    published = ("paper_1bc", "paper_1bc_opt", "paper_weka_nb", "paper_1bc2", "paper_1bc2_opt")
    task = {"task": "tiny", "file": "letter.csv", "target": "class", "drop": "", "nominal": "", "classes": 3}
    task |= {"folder": "mutagenesis", "tables": "", "inputs": "a"} | dict.fromkeys(published, 50)
    files = {
        "networks/tiny.npz": {"y": y, "logits": np.log(scores)},
        "pools/tiny.npz": {"y": rare, "score": chances},
        "multilabel/tiny.npz": {"Y": rng.logistic(size=logits.shape) < logits, "logits": logits},
        "extra/letter.csv": table,
        "paper/letter.csv": table[:60],
        "relational/mutagenesis/letter.csv": table[:60].with_row_index("molecule_id"),
        "segments/adult.csv.gz": people,
    } | {f"{name}/tasks.csv": pl.DataFrame(task) for name in ("extra", "paper", "relational")}
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            np.savez(path, **content)
        else:
            content.write_csv(path, compression="gzip" if path.suffix == ".gz" else "uncompressed")


@cache
def output_of(command, data):
    flags, start = FLAGS.get(command.split()[0], ""), time.perf_counter()
    sys.argv = arguments_of(f"{command.replace(' --peers', '')} {flags}", data)
    with redirect_stdout(io.StringIO()) as printed:
        runpy.run_module(sys.argv[0], run_name="__main__")
    print(f"{time.perf_counter() - start:5.1f} s  {command}", flush=True)
    return printed.getvalue()


def commands():
    """Each with its stamp, if it has one."""
    stamps = [each for page in PAGES for each in STAMPED.finditer(page.read_text(encoding="utf-8"))]
    return [*((each, None) for each in UNSTAMPED), *((each["command"], each) for each in stamps)]


def main():
    only, failed, harness.TINY = sys.argv[1:] or [""], [], True
    with tempfile.TemporaryDirectory() as folder:
        from benchmarks.rules import quality_scores

        write_data(data := Path(folder))
        quality_scores.CACHE = data / "cache"
        for command, stamp in commands():
            if command not in failed and any(text in command for text in only):
                try:
                    output = output_of(command, data)
                    stamp and tables_for(stamp, output)
                except (Exception, SystemExit):
                    traceback.print_exc()
                    failed.append(command)
    if failed:
        sys.exit("\n".join(["Failed:", *failed]))


if __name__ == "__main__":
    main()
