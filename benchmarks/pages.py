"""Regenerate the tables in docs/benchmarks: python -m benchmarks.pages DATA [TEXT ...]

Under each table is a stamp, with the commit that measured it and the command that prints it. A table whose
command fails keeps its figures and its stamp. The text around the tables is never changed.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = sorted((ROOT / "docs" / "benchmarks").glob("*.md"))

_TABLE = re.compile(r"(?:^\|.*\n)+", re.MULTILINE)
STAMPED = re.compile(
    r"(?P<tables>(?:(?:^\|.*\n)+\n)+)\*Measured at (?P<commit>\S+) "
    r"(?P<source>by `python -m benchmarks\.(?P<command>[^`]+)`"
    r"(?: \(table (?P<number>\d+)\))?(?: with `(?P<peers>peers[\w-]*)\.txt`)?)\.\*$",
    re.MULTILINE,
)


class BenchmarkError(Exception):
    pass


def tables_for(stamp, output):
    """Those in a command's output that belong to this stamp."""
    tables, number = _TABLE.findall(output), int(stamp["number"] or 0)
    if len(tables) < max(number, 1):
        raise BenchmarkError(f"it printed {len(tables)} tables")
    return "\n".join(tables[number - 1 : number] if number else tables) + "\n"


def regenerated(text, run, commit):
    """The page with new tables, and the commands that failed. `run` gives a stamp's output, if any."""
    failures = []

    def renewed(stamp):
        try:
            if (output := run(stamp)) is not None:
                return f"{tables_for(stamp, output)}*Measured at {commit} {stamp['source']}.*"
        except BenchmarkError as error:
            failures.append(f"{stamp['command']}: {error}")
        return stamp[0]

    return STAMPED.sub(renewed, text), failures


def arguments_of(command, data):
    module, *words = command.split()
    return [f"benchmarks.{module}", *(re.sub("^DATA", lambda _: str(data), word) for word in words)]


@cache
def _called(*command):
    """Several tables may come from one run, and a failure is not tried twice."""
    print(time.strftime("%H:%M:%S"), *command, file=sys.stderr, flush=True)
    path = os.pathsep.join([str(Path(command[0]).parent), os.environ["PATH"]])  # a peer may be a program
    return subprocess.run(
        command, cwd=ROOT, env=os.environ | {"PATH": path}, stdout=subprocess.PIPE, text=True, check=False
    )


def _output(*command):
    if (done := _called(*map(str, command))).returncode:
        raise BenchmarkError(f"{' '.join(done.args[1:4])} ended with status {done.returncode}")
    return done.stdout


def _python_with(peers):
    """Each list of peers has an environment of its own, since several pin old libraries."""
    folder, listed = ROOT / f".venv-{peers}", ROOT / "benchmarks" / f"{peers}.txt"
    python = folder / "bin" / "python"
    uv = sys.executable, "-m", "uv", "--quiet"
    _output(*uv, "venv", "--allow-existing", "--python", sys.executable, folder)
    _output(*uv, "pip", "install", "--python", python, "-e", ".", "-r", listed)
    for name in re.findall(r"--no-deps (\S+)", listed.read_text()):
        _output(*uv, "pip", "install", "--python", python, "--no-deps", name)
    return python


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("only", nargs="*", help="run only the commands that hold one of these texts")
    parser.add_argument("--peers", help="a Python that has the peers already; or none, to skip their tables")
    options = parser.parse_args()
    changes = _output("git", "status", "--porcelain", "--untracked-files=no", "src", "benchmarks")
    commit = _output("git", "rev-parse", "--short", "HEAD").strip() + "+changes" * bool(changes)

    def run(stamp):
        command, peers = stamp["command"], stamp["peers"]
        if not any(text in command for text in options.only or [""]) or (peers and options.peers == "none"):
            return None
        python = (options.peers or _python_with(peers)) if peers else sys.executable
        return _output(python, "-m", *arguments_of(command, options.data.resolve()))

    failures = []
    for page in PAGES:
        text, failed = regenerated(old := page.read_text(encoding="utf-8"), run, commit)
        if text != old:
            page.write_text(text, encoding="utf-8")
            print(f"Rewrote {page.relative_to(ROOT)}. Check that its text still agrees with its tables.")
        failures += failed
    if failures:
        sys.exit("\n".join(["These tables keep their old stamps:", *dict.fromkeys(failures)]))


if __name__ == "__main__":
    main()
