import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import isocost
from tests.twins import class_rows


def threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


@pytest.mark.parametrize("job", [isocost.tune, isocost.assess])
def test_a_search_uses_one_thread_and_restores_the_users_setting(job):
    seen = []

    def accuracy(matrix):
        seen.append(threads() if len(seen) % 500 == 50 else None)
        return np.trace(matrix) / matrix.sum()

    with threadpool_limits(2):
        before = threads()
        job(*class_rows(np.random.default_rng(0), 40, 3), objective=accuracy, method="paper")
        assert threads() == before
    assert seen[50] <= {1}
