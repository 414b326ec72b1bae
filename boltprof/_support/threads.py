"""Runs calls into the C core, which release the GIL, on all cores."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from queue import SimpleQueue

Result = TypeVar("Result")
Progress = Callable[[int, int], None]  # done, total

MOMENT = 0.05  # seconds; a signal that lands just before a wait is noticed only when that ends
_FEW = 4  # a thread is not worth starting for so many items
_MOST_THREADS = 8  # each keeps a few megabytes resident, and more would only wait for Python


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_THREADS)


def _join(threads: list[threading.Thread]) -> None:
    for thread in threads:
        while thread.is_alive():
            thread.join(MOMENT)


def _take(queue: "SimpleQueue[Result]") -> Result:
    from queue import Empty

    while True:
        with suppress(Empty):
            return queue.get(timeout=MOMENT)


def run_all(tasks: Sequence[Callable[[], Result]], progress: Progress | None = None) -> list[Result]:
    """The results in the tasks' order. The calling thread works too, and it alone reports progress.

    If several tasks fail, the error of the first is raised.
    """
    results: dict[int, Result] = {}
    failures: dict[int, BaseException] = {}
    pending: Iterator[int] = iter(range(len(tasks)))

    def work(report: Progress | None) -> None:
        while not failures and (position := next(pending, None)) is not None:
            try:
                results[position] = tasks[position]()
                if report:
                    report(len(results), len(tasks))
            except BaseException as failure:  # Ctrl-C too, so that the other threads stop
                failures[position] = failure

    count = min(thread_count(), len(tasks))
    threads = [threading.Thread(target=work, args=(None,), daemon=True) for _ in range(count - 1)]
    try:
        for thread in threads:
            thread.start()
        work(progress)
        for failure in tuple(failures.values()):
            if not isinstance(failure, Exception):  # Ctrl-C waits for no task, and outranks their errors
                raise failure
        _join(threads)
    finally:
        pending = iter(())
    if failures:
        raise failures[min(failures)]
    return [results[position] for position in range(len(tasks))]


@contextmanager
def in_order(tasks: Sequence[Callable[[], Result]], ahead: int = _MOST_THREADS) -> Iterator[Iterator[Result]]:
    """The results one by one. While the caller uses one, other threads work on the next few, at most `ahead`."""
    count = min(thread_count(), len(tasks), ahead)
    if count < 2:
        yield (task() for task in tasks)
        return
    from queue import SimpleQueue

    # A thread has every `count`th task, and starts one whenever its last result is taken.
    permits = [SimpleQueue[bool]() for _ in range(count)]
    outcomes = [SimpleQueue[tuple[Result] | BaseException]() for _ in range(count)]

    def work(lane: int) -> None:
        for task in tasks[lane::count]:
            try:
                outcomes[lane].put((task(),))
            except BaseException as failure:
                outcomes[lane].put(failure)
            if not permits[lane].get():
                return

    def results() -> Iterator[Result]:
        for position in range(len(tasks)):
            outcome = _take(outcomes[position % count])
            if isinstance(outcome, BaseException):
                raise outcome
            permits[position % count].put(True)
            yield outcome[0]
            del outcome  # before the wait for the next

    threads = [threading.Thread(target=work, args=(lane,), daemon=True) for lane in range(count)]
    for thread in threads:
        thread.start()
    try:
        yield results()
    finally:
        for lane in permits:
            lane.put(False)
    _join(threads)  # a failure, like Ctrl-C, waits for no task


def pass_on(items: Iterator[Result], use: Callable[[Result], object]) -> None:
    """Calls `use` with each item. After the first few, another thread makes the next item meanwhile."""
    for item in islice(items, _FEW if thread_count() > 1 else None):
        use(item)
    if not (following := list(islice(items, 1))):
        return
    from queue import SimpleQueue

    permits, made = SimpleQueue[bool](), SimpleQueue[list[Result] | BaseException]()

    def work() -> None:
        while permits.get():
            try:
                made.put(list(islice(items, 1)))
            except BaseException as failure:
                made.put(failure)

    threading.Thread(target=work, daemon=True).start()
    try:
        while following:
            permits.put(True)
            use(following[0])
            if isinstance(outcome := _take(made), BaseException):
                raise outcome
            following = outcome
    finally:
        permits.put(False)


def stretch(progress: Progress | None, start: int, end: int) -> Progress:
    """One step's part of the whole, in thousandths."""
    return lambda done, total: progress(start + (end - start) * done // total, 1000) if progress else None
