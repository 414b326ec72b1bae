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
