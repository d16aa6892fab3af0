"""Input past a stated limit is refused within a cap on memory and processor time."""

import subprocess
import sys

import pytest

pytest.importorskip("resource")

CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
import numpy as np, isocost

def sparse_file(name, size):
    with open(name, "wb") as stream:
        stream.truncate(size)
    return name

def text_file(name, text):
    with open(name, "w") as stream:
        stream.write(text)
    return name

def cost(cell):
    return isocost.Costs([[0, cell], [1, 0]], [0, 1])

for case in [{cases}]:
    try:
        case()
        print("accepted")
    except ValueError as error:
        print(str(error).replace("\\n", " ")[:400])
"""
CASES = {
    "isocost.tune(np.arange(10**6), np.zeros(10**6))": "the limit is 5,000 classes",
    "isocost.tune([0, 1], np.ones((2, 10**6)))": "the limit is 5,000",
    "cost('a + ' * 10**6 + 'a')": "the limit is 500",
    "cost('(' * 200 + 'a' + ')' * 200)": "more than 20 deep",
    "cost('-' * 400 + 'a')": "more than 20 deep",
    "isocost.tune([0, 1], [0, 1], require='recall[' + ' ' * 10**7 + ']')": "the limit is 1,000",
    "isocost.tune([0, 1], [0, 1], require=['recall >= 0.5'] * 10**5)": "the limit is 200",
    "isocost.tune([0, 1], [0, 1], restarts=10**9)": "0 to 10,000",
    "isocost.assess([0, 1] * 10**4, [0, 1] * 10**4, cv=10**9)": "at most 1,000",
    "isocost.load(sparse_file('huge.json', 8 << 30))": "limited to 256 MB",
    "isocost.load(text_file('deep.json', '{\"content\":' + '[' * 10**6))": "damaged",
    "isocost.read_table(text_file('wide.csv', (','.join(map(str, range(10**5))) + '\\n') * 2))": "limit",
}


def test_each_limit_is_refused_quickly(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # each thread reserves memory, which counts against the cap
    monkeypatch.setenv("POLARS_MAX_THREADS", "1")
    script = CAPPED.format(cases=", ".join(f"lambda: {case}" for case in CASES))
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr
    for message, expected in zip(result.stdout.splitlines(), CASES.values(), strict=True):
        assert expected in message
