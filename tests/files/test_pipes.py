"""Ctrl-C in the library. The signal goes to another thread, so that it interrupts none of the caller's waits."""

import os
import signal
import threading
from contextlib import contextmanager

import pytest

import boltprof
from boltprof._support import threads
from boltprof.files.pipes import open_input
from boltprof.files.writing import whole_file


@contextmanager
def one_ctrl_c():
    """A second signal frees a caller that missed the first, and fails the test."""
    stopped, missed, caller = threading.Event(), [], threading.get_ident()

    def interrupt():
        signal.raise_signal(signal.SIGINT)
        while not stopped.wait(10):
            missed.append(True)
            signal.pthread_kill(caller, signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.1, interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            yield
    finally:
        stopped.set()
        timer.cancel()
        signal.signal(signal.SIGINT, before)
    assert not missed


@pytest.fixture
def fifo(tmp_path):
    os.mkfifo(path := tmp_path / "fifo")
    return path


@pytest.fixture
def idle_fifo(fifo):
    with open(fifo, "r+b", buffering=0):
        yield fifo


@pytest.mark.parametrize("read", [boltprof.load_profile, boltprof.open_binary])
def test_while_a_pipe_is_idle(read, idle_fifo):
    with one_ctrl_c():
        read(idle_fifo)


def test_while_a_fifo_has_no_writer(fifo):
    with one_ctrl_c():
        boltprof.load_profile(fifo)


def test_while_a_pipe_is_full(idle_fifo):
    with one_ctrl_c(), whole_file(idle_fifo) as stream:
        while True:
            stream.write(bytes(100))


def test_while_other_threads_work(monkeypatch):
    monkeypatch.setattr(threads, "thread_count", lambda: 2)
    done, both = threading.Event(), threading.Barrier(2)

    def task():
        both.wait()
        return threading.current_thread() is threading.main_thread() or done.wait()

    with one_ctrl_c():
        threads.run_all([task, task])
    with one_ctrl_c(), threads.in_order([done.wait, done.wait]) as results:
        next(results)
    done.set()


def test_a_fifo_whose_writer_comes_late_is_read_whole(fifo):
    content = os.urandom(300_000)
    threading.Timer(0.1, fifo.write_bytes, [content]).start()
    with open_input(str(fifo)) as stream:
        assert stream.read() == content
