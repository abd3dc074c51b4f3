import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seston import SestonError
from seston.datasets.splits import group_names, make_split


def split_of(labels, groups=None, copies=None, given="", seed=0, held=()):
    count = len(labels)
    paths = [f"{n}.png" for n in range(count)]
    table = pd.DataFrame({"path": paths, "label": list(labels), "split": given}, dtype=object)
    hashes = np.random.default_rng(seed).integers(0, 2**64, count, np.uint64)
    copies = np.arange(count) if copies is None else np.array(copies)
    return make_split(table, hashes, copies, groups or [""] * count, held)


def shares(split):
    return [np.mean(split.parts == part) for part in ("train", "val", "test")]


def test_shares_are_75_10_15():
    assert shares(split_of("abcd" * 2000)) == pytest.approx([0.75, 0.10, 0.15], abs=0.01)


def test_a_set_full_of_copies_keeps_those_shares():
    split = split_of("ab" * 8000, copies=np.arange(16000) % 2000)
    assert shares(split) == pytest.approx([0.75, 0.10, 0.15], abs=0.025)


@given(
    st.lists(
        st.tuples(st.sampled_from("aaaabbcd"), st.integers(0, 15), st.integers(0, 200)),
        min_size=2,
        max_size=120,
    ),
    st.booleans(),
    st.integers(0, 99),
)
def test_every_class_trains_and_no_unit_is_divided(rows, has_groups, seed):
    labels, groups, copies = zip(*rows, strict=True)
    groups = [f"g{group}" * has_groups for group in groups]
    split = split_of(labels, groups, np.unique(copies, return_inverse=True)[1], seed=seed)
    assert set(np.array(labels)[split.rows("train")]) == set(labels)
    for together in [copies, groups] if split.kind == "grouped" else [copies]:
        assert pd.Series(split.parts).groupby(np.array(together)).nunique().max() == 1


@given(st.integers(0, 99), st.integers(1, 400), st.booleans())
def test_adding_data_moves_nothing_out_of_the_test_split(seed, added, has_groups):
    labels = ("abc" * 400)[: 600 + added]
    groups = [f"{seed}-{n // 6}" * has_groups for n in range(len(labels))]
    before = split_of(labels[:600], groups[:600], seed=seed)
    after = split_of(labels, groups, seed=seed)
    assert len(before.rows("test")) and set(before.rows("test")) <= set(after.rows("test"))


def test_too_few_groups_fall_back_to_random_and_say_so():
    split = split_of("ab" * 100, [f"g{n % 3}" for n in range(200)])
    assert split.kind == "random" and "too few groups (3)" in split.statement


def test_given_splits_stay_but_copies_of_training_images_are_not_scored():
    given = ["train", "train", "val", "val", "test", "test", "test"]
    split = split_of("abababa", copies=[0, 1, 0, 2, 1, 2, 3], given=given)
    assert split.parts.tolist() == ["train", "train", "copy", "val", "copy", "copy", "test"]
    assert split.statement.endswith(": 3.")


def test_validation_is_drawn_from_training_when_none_is_given():
    split = split_of("ab" * 100, given=["train"] * 170 + ["test"] * 30)
    assert shares(split) == pytest.approx([0.75, 0.10, 0.15])


def test_groups_come_from_a_column_or_a_pattern():
    table = pd.DataFrame(
        {"path": ["x/d1_a.png", "y/d2_b.png"], "sample": "s", "net_haul": ["3", "4"]}
    )
    assert group_names(table, None) == ["s", "s"]
    assert group_names(table, "Net haul") == ["3", "4"]
    assert group_names(table, r"^d(\d)") == ["1", "2"]
    with pytest.raises(SestonError, match=r"does not match d2_b\.png"):
        group_names(table, "d1")


def test_what_an_earlier_model_was_tested_on_stays_in_the_test():
    trained = split_of("ab" * 50).rows("train")[:5]
    hashes = np.random.default_rng(0).integers(0, 2**64, 100, np.uint64)
    assert set(split_of("ab" * 50, held=hashes[trained].tolist()).parts[trained]) == {"test"}
