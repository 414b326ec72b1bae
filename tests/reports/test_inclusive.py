import random

from boltprof.reports.inclusive import InclusiveCosts, _cycles


def test_callers_share_a_callee_by_their_calls():
    costs = InclusiveCosts({2: 60, 3: 40}, {}, {0: {2: 1}, 1: {2: 3}, 2: {3: 8}, 3: {}})
    assert [costs.of_call(0, 2, 1), costs.of_call(1, 2, 3), costs.of_call(2, 3, 8)] == [25, 75, 40]


def test_callers_without_a_profile_keep_their_share():
    assert InclusiveCosts({1: 100}, {1: 10}, {0: {1: 2}, 1: {}}).of_call(0, 1, 2) == 20


def test_a_call_into_a_cycle_carries_all_of_it():
    calls = {0: {1: 2}, 1: {1: 5, 2: 6}, 2: {1: 4, 3: 1}, 3: {}}
    costs = InclusiveCosts({1: 10, 2: 20, 3: 40}, {1: 11, 2: 6, 3: 1}, calls)
    assert [costs.of_call(0, 1, 2), costs.of_call(1, 2, 6), costs.of_call(1, 1, 5)] == [70, 60, 0]


def test_a_deep_chain_needs_no_recursion():
    calls = {function: {function + 1: 1} for function in range(5000)} | {5000: {}}
    assert InclusiveCosts(dict.fromkeys(calls, 1), {}, calls).of_call(0, 1, 1) == 5000


def test_cycles_are_the_functions_that_reach_each_other():
    choose = random.Random(0)
    for _ in range(200):
        calls = {function: dict.fromkeys(choose.sample(range(9), choose.randrange(3)), 1) for function in range(9)}
        reach = {function: {function, *callees} for function, callees in calls.items()}
        for _ in calls:
            reach = {function: set().union(*map(reach.get, found)) for function, found in reach.items()}
        done = set()
        for members in _cycles(calls):
            assert set(members) == {other for other in reach[members[0]] if members[0] in reach[other]}
            done.update(members)
            assert reach[members[0]] <= done
        assert len(done) == 9
