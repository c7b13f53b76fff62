"""Whatever carries labels is matched by them, in every constructor and prior."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import obverse as ob

MENDEL = {"round yellow": 315, "wrinkled yellow": 101, "round green": 108, "wrinkled green": 32}
NINE_THREE_THREE_ONE = "point(9/16, 3/16, 3/16, 1/16)"

CARRIERS = [
    dict,
    pd.Series,
    lambda values: pd.Series(values).to_frame("n"),
    lambda values: xr.DataArray(list(values.values()), coords={"k": list(values)}),
]


@st.composite
def tables(draw):
    """Counts by label, and the same labels in another order."""
    label = st.sampled_from("abcdef") if draw(st.booleans()) else st.integers(0, 5)
    counts = draw(st.dictionaries(label, st.integers(0, 99), min_size=2))
    return counts, draw(st.permutations(list(counts)))


def test_series_are_matched_by_their_index():
    arms = ob.Coins(heads=pd.Series({"a": 80, "b": 50}), tails=pd.Series({"b": 950, "a": 1420}))
    assert arms.data() == {"names": ["a", "b"], "heads": [80, 50], "tails": [1420, 950]}


@pytest.mark.slow
@given(tables(), st.sampled_from(CARRIERS))
def test_shuffling_a_labelled_input_changes_no_group(table, carrier):
    counts, order = table
    more = carrier({name: counts[name] + 100 for name in order})
    coins, rates = ob.Coins(carrier(counts), more), ob.Rates(carrier(counts), more)
    named = ob.Coins(carrier(counts), more, names=order)
    for name, count in counts.items():
        assert coins.group(coins.index(name)) == ob.Coin(count, count + 100)
        assert named.group(named.index(name)) == ob.Coin(count, count + 100)
        assert rates.group(rates.index(name)) == ob.Rate(count, count + 100)


@pytest.mark.slow
@given(tables(), st.sampled_from(CARRIERS))
def test_shuffling_a_labelled_input_changes_no_face(table, carrier):
    counts, order = table
    alpha = {name: counts[name] + 1 for name in order}
    die = ob.Die(carrier(counts), ob.Dirichlet(alpha), faces=order)
    assert die.counts == tuple(counts[name] for name in order)
    assert die.components() == [(1, ob.Dirichlet(list(alpha.values())))]
    dice = ob.Dice({"x": carrier(counts), "y": carrier(alpha)}, faces=order)
    assert dice.counts == (die.counts, tuple(alpha.values()))


def test_the_columns_of_a_sorted_table_stay_together():
    table = pd.DataFrame({"arm": ["a", "b", "c"], "k": [5, 1, 3], "n": [10, 20, 30]})
    by_k = table.sort_values("k")
    expected = {"names": ["b", "c", "a"], "heads": [1, 3, 5], "tails": [20, 30, 10]}
    assert ob.Coins(by_k.k, by_k.n, names=by_k.arm).data() == expected
    assert ob.Coins(by_k.k, table.n, names=table.arm).data() == expected
    assert ob.Coins(by_k.k, by_k.n, names=list(by_k.arm)).data() == expected
    assert ob.Die(by_k.k, faces=by_k.arm).data() == {"faces": ["b", "c", "a"], "counts": [1, 3, 5]}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ob.Coins({"a": 1, "b": 2}, {"a": 1, "c": 2}), "tails has 'c'"),
        (lambda: ob.Coins({"a": 1, "b": 2}, {"a": 1}), "nothing for 'b'"),
        (lambda: ob.Coins({"a": 1, "b": 2}, {"a": 1, "b": 2}, ["x", "y"]), "heads has 'a'"),
        (lambda: ob.Coins({"a": 1, "b": 2}, [3, 4], ["b", "a"]), "either of the orders"),
        (lambda: ob.Coins(pd.Series([1, 2], ["a", "a"]), [3, 4]), "'a' repeats"),
        (lambda: ob.Coins([1, 2], [3, 4], prior={"1": "uniform"}), "nothing for '2'"),
        (lambda: ob.Die({"a": 1, "b": 2}, faces=["a", "c"]), "counts has 'b'"),
        (lambda: ob.Die({"a": 1, "b": 2, "Total": 3}), "'Total' is the total"),
        (lambda: ob.Dice(pd.crosstab([1, 2, 2], [3, 4, 3], margins=True)), "'All' is the total"),
        (lambda: ob.Die.from_rolls([3, 1, "NA", 6]), "'NA' is a missing value"),
        (lambda: ob.Coin.from_flips(["cured", "NULL"], success="cured"), "missing value"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_missing_code_is_an_outcome_once_it_is_listed():
    assert ob.Die.from_rolls(["NA", "EU", "NA"], faces=["EU", "NA"]).counts == (1, 2)


@pytest.mark.parametrize("carrier", [lambda values: values, pd.Series])
def test_a_categoricals_levels_are_its_faces(carrier):
    answers = carrier(pd.Categorical(["high", "low", "high"], categories=["low", "mid", "high"]))
    expected = {"faces": ["low", "mid", "high"], "counts": [1, 0, 2]}
    assert ob.Die.from_rolls(answers, ob.Dirichlet([1, 2, 3])).data() == expected
    assert ob.Die(answers.value_counts(), ob.Dirichlet([1, 2, 3])).data() == expected


def test_a_prior_by_position_needs_an_order_that_someone_chose():
    answers = [kind for kind, count in MENDEL.items() for _ in range(count)]
    with pytest.raises(ValueError, match=r"nothing fixes the order.*faces="):
        ob.Die.from_rolls(answers, NINE_THREE_THREE_ONE)
    with pytest.raises(ValueError, match="nothing fixes the order"):
        ob.Die(pd.Series(answers).value_counts(), NINE_THREE_THREE_ONE)
    stated = ob.Die.from_rolls(answers, NINE_THREE_THREE_ONE, faces=list(MENDEL))
    assert stated == ob.Die(MENDEL, NINE_THREE_THREE_ONE)
    assert ob.Die.from_rolls(answers, "dirichlet(2, 2, 2, 2)").faces == tuple(MENDEL)
    assert ob.Die.from_rolls([3, 1, 2], "dirichlet(1, 2, 3)").faces == ("1", "2", "3")


def test_a_labelled_correlation_is_matched_by_face():
    matrix = np.array([[1, 0.5, 0], [0.5, 1, -0.2], [0, -0.2, 1]])
    frame = pd.DataFrame(matrix, index=list("abc"), columns=list("abc"))
    prior = ob.LogisticNormal(0, 1, frame.loc[list("cab"), list("bca")])
    ((_, part),) = ob.Die([1, 2, 3], prior, list("abc")).components()
    assert np.array_equal(part.correlation, matrix)
    assert ob.parse_prior(str(prior)) == prior


def test_labelled_weights_are_matched_to_their_components():
    mixture = ob.Mixture({"fair": 0.9, "any": 0.1}, {"any": "uniform", "fair": "fair"})
    assert str(mixture) == "0.9*fair + 0.1*uniform"


def test_a_cross_tabulation_keeps_its_labels():
    table = pd.DataFrame([[12, 7, 3], [5, 9, 11]], index=["n", "s"], columns=["y", "x", "z"])
    for given_as in (table, xr.DataArray(table), table.to_dict("index")):
        dice = ob.Dice(given_as, prior=ob.Dirichlet([1, 2, 3]))
        assert dice.group(1) == ob.Die({"y": 5, "x": 9, "z": 11}, "dirichlet(1, 2, 3)")
    shuffled = ob.Dice(table.iloc[::-1, ::-1], prior=ob.Dirichlet([3, 2, 1])).ordered_like(dice)
    assert shuffled.data() == dice.data()
    assert shuffled.group(0).components() == dice.group(0).components()
