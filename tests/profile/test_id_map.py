import copy
import pickle
from array import array

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boltprof import IdMap
from boltprof.profile.id_map import IdIndex

MAX_ID = 2**32 - 1
ids = st.integers(0, 40) | st.integers(0, 255).map(lambda n: n << 24) | st.integers(0, MAX_ID) | st.just(MAX_ID)
indices = st.integers(0, MAX_ID - 1) | st.just(MAX_ID - 1)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=30)


@seeded
@given(st.lists(st.tuples(ids, indices, ids), min_size=20, max_size=100))
def test_it_behaves_as_a_dict(steps):
    found, expected = IdMap(), {}
    for key, index, other in steps:
        assert (found.get(other), other in found) == (expected.get(other), other in expected)
        found[key] = expected[key] = index
        assert (found[key], len(found)) == (index, len(expected))
    assert sorted(found.items()) == sorted(expected.items())
    assert found == expected == IdMap(expected) == IdMap(expected.items())


@seeded
@given(st.lists(ids))
def test_a_column_gives_each_id_its_last_position(column):
    assert IdIndex(memoryview(array("I", column))) == {key: index for index, key in enumerate(column)}


@pytest.mark.parametrize("key", [1, -1, 2**32, 2**64, "0", None])
def test_what_is_no_id_is_absent(key):
    found = IdMap({0: 0, MAX_ID: 1})
    assert key not in found
    with pytest.raises(KeyError):
        found[key]


@pytest.mark.parametrize(
    ("key", "index", "error"),
    [
        *[(-1, 0, ValueError), (2**32, 0, ValueError), (2**70, 0, ValueError)],
        *[(0, -1, ValueError), (0, MAX_ID, ValueError), ("0", 0, TypeError), (0, 1.0, TypeError)],
    ],
)
def test_what_does_not_fit_is_refused(key, index, error):
    found = IdMap({0: 5})
    with pytest.raises(error):
        found[key] = index
    assert found == {0: 5}


def test_a_miss_allocates_nothing():
    found = IdIndex(memoryview(array("I")))
    assert found.get(MAX_ID) is None
    assert found.statistics().slot_bytes == 0


def test_it_doubles_beyond_three_quarters():
    found = IdIndex(memoryview(array("I", range(768))))
    found[0] = 1
    assert found.statistics()[:2] == (1024, 8192)
    found[768] = 1
    assert found.statistics()[:2] == (2048, 16384)


@pytest.mark.parametrize("stride", [1, 3, 1000, 46368, *(2**shift for shift in range(2, 19, 4))])
def test_strided_ids_spread(stride):
    statistics = IdIndex(memoryview(array("I", range(0, 12288 * stride, stride)))).statistics()
    assert statistics.capacity == 16384
    assert 1 <= statistics.mean_probes < 3  # random keys need 2.5 at this load


def test_copies_are_independent():
    original = IdMap({MAX_ID: 0})
    for duplicate in copy.copy(original), pickle.loads(pickle.dumps(original)):
        duplicate[1] = 1
        assert (duplicate, original) == ({MAX_ID: 0, 1: 1}, {MAX_ID: 0})
