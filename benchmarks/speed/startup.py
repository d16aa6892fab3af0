"""How long the command takes to start, beside importing scikit-learn.

python -m benchmarks.speed.startup
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import isocost
from benchmarks.harness import binary_scores, duration, print_header, print_row, timed_warm


def main():
    with tempfile.TemporaryDirectory() as folder:
        y, p = binary_scores(1_000)
        isocost.tune(y, p, method="exact").save(Path(folder, "rule.json"))
        Path(folder, "new.csv").write_text("\n".join(["score", *map(str, p)]))
        runs = {
            'python -c "import sklearn.base"': ["-c", "import sklearn.base"],
            "isocost --help": ["-m", "isocost", "--help"],
            "isocost apply, 1,000 rows": ["-m", "isocost", "apply", "rule.json", "new.csv"],
        }
        print_header("Command", "Time")
        for name, arguments in runs.items():
            run = partial(
                subprocess.run, [sys.executable, *arguments], cwd=folder, capture_output=True, check=True
            )
            print_row(name, duration(timed_warm(run, seconds=2)[0]))


if __name__ == "__main__":
    main()
