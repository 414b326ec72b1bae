from functools import partial

import pytest

from boltprof._support import threads


def test_results_keep_the_order_of_the_tasks(monkeypatch):
    monkeypatch.setattr(threads, "thread_count", lambda: 4)
    assert threads.run_all([partial(pow, n, 2) for n in range(100)]) == [n * n for n in range(100)]


@pytest.mark.parametrize("failure", [ValueError, KeyboardInterrupt])
def test_a_failure_stops_the_remaining_tasks(monkeypatch, failure):
    def fail():
        raise failure

    monkeypatch.setattr(threads, "thread_count", lambda: 1)
    started = []
    with pytest.raises(failure):
        threads.run_all([partial(started.append, 1), fail, partial(started.append, 2)])
    assert started == [1]


@pytest.mark.parametrize("cores", [1, 3])
def test_in_order_gives_results_in_order_and_runs_few_tasks_ahead(monkeypatch, cores):
    monkeypatch.setattr(threads, "thread_count", lambda: cores)
    started = []
    with threads.in_order([lambda n=n: started.append(n) or n for n in range(20)]) as results:
        for expected, result in zip(range(20), results, strict=True):
            assert result == expected
            assert max(started) <= expected + cores


@pytest.mark.parametrize("cores", [1, 3])
def test_in_order_raises_a_failure_in_its_turn(monkeypatch, cores):
    monkeypatch.setattr(threads, "thread_count", lambda: cores)
    with threads.in_order([lambda n=n: 6 // n for n in (3, 2, 0, 1)]) as results:
        assert (next(results), next(results)) == (2, 3)
        with pytest.raises(ZeroDivisionError):
            next(results)


@pytest.mark.parametrize("cores", [1, 2])
@pytest.mark.parametrize("count", [0, 4, 5, 30])
def test_pass_on_uses_each_item_in_order_up_to_a_failure(monkeypatch, cores, count):
    monkeypatch.setattr(threads, "thread_count", lambda: cores)
    used = []
    threads.pass_on(iter(range(count)), used.append)
    assert used == list(range(count))
    with pytest.raises(ZeroDivisionError):
        threads.pass_on((n + 0 // (count - n) for n in range(count + 9)), used.append)
    assert used == 2 * list(range(count))
