import random
import struct

import pytest

from boltprof._native import _core

UNBOUNDED = 2**60


def circulate(nodes, arcs):
    """Each arc is (start, end, capacity, cost)."""
    packed = b"".join(struct.pack("<IIqi4x", *arc) for arc in arcs)
    return _core.circulate(nodes, memoryview(packed).cast("Q")).tolist()


def has_negative_cycle(nodes, steps):
    distances = [0] * nodes
    for _ in range(nodes + 1):
        before = distances.copy()
        for start, end, cost in steps:
            distances[end] = min(distances[end], distances[start] + cost)
        if distances == before:
            return False
    return True


def assert_optimal(nodes, arcs):
    balances, steps = [0] * nodes, []
    for (start, end, capacity, cost), flow in zip(arcs, circulate(nodes, arcs), strict=True):
        assert 0 <= flow <= min(capacity, UNBOUNDED // 2)
        balances[start] -= flow
        balances[end] += flow
        steps += [(start, end, cost)] * (flow < capacity) + [(end, start, -cost)] * (flow > 0)
    assert not any(balances)
    assert not has_negative_cycle(nodes, steps)


@pytest.mark.parametrize("widest, dearest", [(1, 1), (3, 2), (1000, 500), (2**40, 2**31 - 1)])
def test_random_networks_leave_no_cheaper_cycle(widest, dearest):
    rng = random.Random(widest)
    for _ in range(300):
        nodes, arcs = rng.randint(1, 30), []
        for _ in range(rng.randint(0, 4 * nodes)):
            cost = rng.randint(-dearest, dearest)
            capacity = UNBOUNDED if cost >= 0 and rng.random() < 0.4 else rng.randint(0, widest)
            arcs.append((rng.randrange(nodes), rng.randrange(nodes), capacity, cost))
        assert_optimal(nodes, arcs)


def test_a_network_may_be_empty():
    assert circulate(0, []) == []


@pytest.mark.parametrize("arc", [(0, 2, 1, 0), (2, 0, 1, 0), (0, 1, -1, 0), (0, 1, UNBOUNDED, -1)])
def test_an_arc_out_of_range_is_refused(arc):
    with pytest.raises(ValueError, match="out of range"):
        circulate(2, [arc])
