import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chi2_contingency

from isocost import JointBayes
from isocost.base.errors import InputError
from isocost.models.bayes.joint_table import distinct_rows

CELLS = st.tuples(*[st.sampled_from(["u", "v", "w", None])] * 3)


@pytest.fixture(scope="module")
def factory():
    size = ["light"] * 4 + ["heavy"] * 5
    colour = ["grey", "grey", "grey", "black", "black", "grey", "black", "black", "black"]
    return JointBayes().fit(pl.DataFrame({"size": size, "colour": colour}), ["tainted"] * 5 + ["clean"] * 4)


def test_marginal_joint_and_conditional_queries(factory):
    assert factory.probability({"colour": "grey"}) == pytest.approx(4 / 9)
    assert factory.probability({"colour": "black", "class": "clean"}) == pytest.approx(3 / 9)
    assert factory.probability({"colour": "black"}, given={"class": "tainted"}) == pytest.approx(2 / 5)
    assert factory.probability({"colour": ["black", "grey"]}) == 1
    assert factory.probability({"colour": "pink"}) == 0
    assert factory.predict([["light", "black"]]).tolist() == ["tainted"]


def test_distributions(factory):
    assert factory.distribution("colour", given={"class": "clean"}).rows() == [
        ("black", 0.75),
        ("grey", 0.25),
    ]
    whole = factory.distribution()
    assert whole.columns == ["colour", "size", "class", "probability"]
    assert_allclose(sorted(whole["probability"] * 9), [1, 1, 1, 3, 3])


def test_black_and_heavy_are_dependent(factory):
    found = factory.independence({"colour": "black"}, {"size": "heavy"})
    assert not found
    assert (found.joint, found.product) == pytest.approx((4 / 9, 25 / 81))
    assert found.p_value == pytest.approx(chi2_contingency([[4, 1], [1, 3]], correction=False).pvalue)
    assert "colour = black and size = heavy are dependent" in str(found)
    assert factory.independence("colour", "size", given={"class": "clean"})


def test_independence_of_columns_counts_the_empty_cells():
    counts = np.array([[5, 0, 2], [1, 7, 0]])
    cells = np.argwhere(counts >= 0)
    model = JointBayes().fit(cells[:, :1], cells[:, 1], counts.ravel())
    assert model.independence("x0", "class").p_value == pytest.approx(chi2_contingency(counts).pvalue)
    assert model.fit(cells[:, :1], cells[:, 1], np.outer([1, 3], [2, 5, 7]).ravel()).independence(
        "x0", "class"
    )


def test_an_unseen_combination_gets_the_prior():
    model = JointBayes().fit([["u", "p"], ["u", "p"], ["v", "q"]], ["a", "a", "b"])
    assert_allclose(model.predict_proba([["u", "q"], ["v", "new"]]), [[2 / 3, 1 / 3], [0, 1]])
    explanation = model.explain([["u", "p"], ["u", "q"]])
    assert explanation.value.tolist() == ["", "a: 2", "", "none"]
    assert_allclose(explanation.log_factors[:2].sum(axis=0), model.predict_joint_log_proba([["u", "p"]])[0])


@pytest.mark.twin
@given(
    st.lists(st.tuples(CELLS, st.integers(0, 1)), min_size=1, max_size=15),
    st.lists(CELLS, min_size=1, max_size=6),
)
def test_predictions_are_the_shares_among_matching_rows(rows, queries):
    X, y = np.array([row for row, _ in rows], object), np.array([label for _, label in rows])
    model = JointBayes().fit(X, y)
    for query, found in zip(queries, model.predict_proba(queries), strict=True):
        asked = [at for at, value in enumerate(query) if value is not None and value in X[:, at]]
        labels = [label for row, label in rows if all(row[at] == query[at] for at in asked)] or list(y)
        assert_allclose(found, [labels.count(label) / len(labels) for label in model.classes_])


def test_memory_follows_the_rows_seen():
    X = np.random.default_rng(0).integers(10, size=(300, 200))
    model = JointBayes().fit(X, np.arange(300) % 2)
    assert model.table_.combinations.shape == (300, 200)
    assert model.score(X, np.arange(300) % 2) == 1
    assert_array_equal(distinct_rows(X)[0], np.unique(X, axis=0))


def test_queries_on_bins_blanks_and_a_column_named_class():
    X = pl.DataFrame({"age": [1.0, 2.0, 8.0, 9.0, None], "class": list("xxxyy")})
    model = JointBayes(numbers="quantile", bins=2).fit(X, list("aabbb"))
    assert model.distribution("age").rows() == [("under 5", 0.5), ("5 or more", 0.5)]
    assert model.probability({"class": "y"}, given={"age": 7, "class_": "b"}) == 0.5


@pytest.mark.parametrize(
    ("event", "condition", "message"),
    [
        ({"weight": 1}, None, "must be one of 'colour', 'size', 'class'"),
        ({"class": "dirty"}, None, "not one of 'clean'"),
        ({"size": "light"}, {"colour": "pink"}, "colour = pink, so this is undefined"),
        ("size", None, "must be a dictionary"),
    ],
)
def test_bad_queries_are_refused(factory, event, condition, message):
    with pytest.raises(InputError, match=message):
        factory.probability(event, given=condition)
