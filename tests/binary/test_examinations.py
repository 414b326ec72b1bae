"""Examinations as columns, and the loops of the core behind them."""

from array import array

import pytest

from boltprof._native import _core
from boltprof.binary.examinations import Examination, Examinations, Misfit
from boltprof.binary.obstacles import Obstacle

PLAIN = Examination(Obstacle.NONE, 3, 2**63, None)


def table_of(*found):
    table = Examinations(len(found))
    for position, each in enumerate(found):
        if each:
            kind, bid, detail, total = each.misfit or (0, 0, 0, 0)
            rows = array("I", [each.obstacle, each.nblocks, total, kind, bid, detail])
            table.put_survey(array("I", [position]), rows, array("Q", [each.hash]))
    return table


@pytest.mark.parametrize("obstacle", Obstacle)
def test_what_is_put_comes_back(obstacle):
    found = [PLAIN, Examination(obstacle, 7, 9, Misfit(_core.MisfitKind.NO_EDGE, 4, 5, 6))]
    assert table_of(*found).as_list() == found
    spread = Examinations(3)
    twin = spread.copy()
    spread.put([2, 0], table_of(*found))
    assert [spread[position] for position in range(3)] == [found[1], None, found[0]]
    assert twin[0] is None


def test_each_difference_is_found():
    changes = {"obstacle": Obstacle.EMPTY, "nblocks": 4, "hash": 0, "misfit": Misfit(1, 0, 0, 1)}
    table = table_of(PLAIN, *(PLAIN._replace(**{field: value}) for field, value in changes.items()), None, PLAIN)
    assert table.all_but_plain(array("I", [3] * 7), array("Q", [2**63] * 7)) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(("rows", "values"), [([2], b"1234"), ([0, 1], b"123"), ([0], b""), ([], b"1")])
def test_nothing_is_put_outside_a_column(rows, values):
    with pytest.raises(ValueError, match="rows of the column"):
        _core.put(array("I", [0, 0]), array("I", rows), values)


@pytest.mark.parametrize("other", [array("I", [0]), array("Q", [0])])
def test_only_like_columns_are_compared(other):
    with pytest.raises(ValueError, match="one length and width"):
        _core.differing_rows(array("I", [0, 0]), other)
