import itertools
import random

import numpy as np
import pytest

from boltprof.repairing.inference.flow import Network, Wishes, solve

# Node 0 enters 1, which reaches 2 by either of two arcs; 2 leads back to 0.
DIAMOND = Network(3, np.array([0, 1, 1, 2]), np.array([1, 2, 2, 0]), np.full(4, 1 / 64))


def wishes(*rows):
    arcs, counts, weights = zip(*rows, strict=True)
    return Wishes(np.array(arcs), np.array(counts, dtype=float), np.array(weights, dtype=float))


def test_the_least_certain_wish_gives_way():
    flows, unit = solve(DIAMOND, wishes((0, 100, 3), (1, 70, 2), (2, 70, 1)))
    assert (flows.tolist(), unit) == ([100, 70, 30, 100], 1)


@pytest.mark.parametrize("seed", range(20))
def test_the_solution_is_the_cheapest_that_balances(seed):
    chance = random.Random(seed)
    rows = [(chance.randrange(4), chance.randrange(9), chance.randint(1, 8) / 4) for _ in range(7)]

    def cost(flows):
        return sum(flows) / 64 + sum(weight * abs(flows[arc] - count) for arc, count, weight in rows)

    flows = solve(DIAMOND, wishes(*rows))[0].tolist()
    assert flows[0] == flows[1] + flows[2] == flows[3]
    assert cost(flows) == min(cost([a + b, a, b, a + b]) for a, b in itertools.product(range(10), repeat=2))


def test_counts_near_two_to_the_64_do_not_overflow():
    flows, unit = solve(DIAMOND, wishes((0, 2**64 - 1, 3), (1, 2**63, 2), (2, 2**63, 2)))
    assert int(flows[0]) * unit == pytest.approx(2**64, rel=1e-9)
    assert flows[1] == flows[2]
