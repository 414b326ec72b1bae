"""Signals, closed pipes and full disks, for every command, in real processes."""

import errno
import fcntl
import os
import resource
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import boltprof
from boltprof.cli import build_parser

DEMO = Path(__file__).resolve().parents[2] / "fixtures" / "demo"
PROFILE, OLD, NEW = (str(DEMO / name) for name in ("v1.yaml", "v1", "v2"))
STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
BEFORE = b"the old output\n"

# The second word is always the profile. A writer's last word takes the path.
WRITERS = {
    "html": ["match", PROFILE, NEW, "--html"],
    "repair": ["repair", PROFILE, NEW, "-o"],
    "merge": ["merge", PROFILE, "-o"],
    "yaml": ["convert", str(DEMO / "v1.fdata"), "--to", "yaml", "--binary", OLD, "-o"],
    "fdata": ["convert", PROFILE, "--to", "fdata", "--binary", OLD, "-o"],
    "callgrind": ["convert", PROFILE, "--to", "callgrind", "--binary", OLD, "-o"],
    "memray": ["memory", PROFILE, "--memray"],
}
PRINTERS = {
    "match": ["match", PROFILE, NEW],
    "match-json": ["match", PROFILE, NEW, "--json"],
    "show": ["show", PROFILE, NEW, "insert"],
    "show-dot": ["show", PROFILE, NEW, "insert", "--dot"],
    "diff": ["diff", PROFILE, str(DEMO / "v2.yaml")],
    "memory": ["memory", PROFILE, NEW],
    "repair-report": ["repair", PROFILE, NEW, "-o", os.devnull],
    "merge-report": ["merge", PROFILE, "-o", os.devnull],
    "help": ["--help"],
    **{name: [*words, "-"] for name, words in WRITERS.items() if name != "memray"},
}

needs_dev_full = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")


@pytest.fixture(
    params=[pytest.param(name, marks=pytest.mark.needs(module=name) if name == "memray" else ()) for name in WRITERS]
)
def writer(request):
    return WRITERS[request.param]


@pytest.fixture(params=PRINTERS)
def printer(request):
    return PRINTERS[request.param]


@pytest.fixture
def out(tmp_path):
    path = tmp_path / "results" / "out"
    path.parent.mkdir()
    path.write_bytes(BEFORE)
    return path


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


def start(words, *, size_limit=None, ignored=None, unbuffered="", python=("-m", "boltprof"), **streams):
    def prepare():
        for number in STOPPING:  # whatever the test runner inherited
            signal.signal(number, signal.SIG_IGN if number == ignored else signal.SIG_DFL)
        if size_limit is not None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, size_limit))

    environment = {**os.environ, "PYTHONUNBUFFERED": unbuffered, "PYTHONPATH": str(Path(boltprof.__file__).parents[1])}
    if size_limit is not None:
        environment["PYTHONDONTWRITEBYTECODE"] = "1"  # Python would leave its own caches cut short
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, **streams}
    command = [sys.executable, *python, *map(str, words)]
    return subprocess.Popen(command, env=environment, preexec_fn=prepare, text=True, **streams)


def finish(process):
    """The status, and what was printed beside warnings and memray's own note of a full disk."""
    try:
        _, errors = process.communicate(timeout=60)
    finally:
        process.kill()
    lines = (errors or "").splitlines()
    return process.returncode, [
        line for line in lines if not line.startswith(("boltprof: warning: ", "Memray ERROR: Failed to grow"))
    ]


def start_reading(words, tmp_path, **options):
    """A command that is at work, waiting for its profile, and the pipe that it waits on."""
    fifo = tmp_path / "profile"
    os.mkfifo(fifo)
    process = start([words[0], fifo, *words[2:]], **options)
    while process.poll() is None:
        try:
            return process, open(os.open(fifo, os.O_WRONLY | os.O_NONBLOCK), "wb")
        except OSError as error:
            assert error.errno == errno.ENXIO
            time.sleep(0.005)
    pytest.fail(f"it ended early: {finish(process)}")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_every_command_is_covered():
    (commands,) = (action.choices for action in build_parser()._actions if action.choices)
    assert {words[0] for words in PRINTERS.values()} == {*commands, "--help"}


def check_stopped_writer(words, number, out, tmp_path):
    process, pipe = start_reading([*words, out], tmp_path)
    with pipe:
        while_working = contents(out.parent)
        process.send_signal(number)
        assert finish(process) == (-number, [])
    assert len(while_working) == 2, "there was no draft to remove"
    assert contents(out.parent) == {"out": BEFORE}


def test_ctrl_c_keeps_the_old_file(writer, out, tmp_path):
    check_stopped_writer(writer, signal.SIGINT, out, tmp_path)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_other_signals_keep_it_too(number, out, tmp_path):
    check_stopped_writer(WRITERS["repair"], number, out, tmp_path)


@pytest.mark.parametrize("name", ["match", "show", "diff", "memory"])
def test_ctrl_c_ends_a_report_quietly(name, tmp_path):
    process, pipe = start_reading(PRINTERS[name], tmp_path)
    with pipe:
        process.send_signal(signal.SIGINT)
        assert finish(process) == (-signal.SIGINT, [])


@pytest.mark.parametrize(
    ("event", "subject"),
    [("import", "argparse"), ("import", "boltprof.cli"), ("import", "boltprof.formats"), ("os.rename", ".tmp")],
)
def test_ctrl_c_while_importing_or_at_the_last_moment(event, subject, out):
    script = f"""
import runpy, signal, sys
def interrupt(event, details):
    if event == {event!r} and details[0].endswith({subject!r}):
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(interrupt)
runpy.run_module("boltprof", run_name="__main__")
"""
    assert finish(start([*WRITERS["merge"], out], python=("-c", script))) == (-signal.SIGINT, [])
    assert contents(out.parent) == {"out": BEFORE}


def test_ctrl_c_on_another_thread_while_standard_input_is_idle(out):
    script = """
import runpy, signal, sys, threading
def interrupt(event, details):
    if event == "open" and details[0] == 0:
        threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
sys.addaudithook(interrupt)
runpy.run_module("boltprof", run_name="__main__")
"""
    process = start(["merge", "-", "-o", out], python=("-c", script), stdin=subprocess.PIPE)
    process.wait(timeout=60)
    assert finish(process) == (-signal.SIGINT, [])
    assert contents(out.parent) == {"out": BEFORE}


def test_ctrl_c_does_not_wait_for_a_loop_in_c(out):
    script = """
import runpy, sys
def loop(event, details):
    if event == "os.rename" and details[0].endswith(".tmp"):
        print("looping", flush=True)
        sum(range(10**15))
sys.addaudithook(loop)
runpy.run_module("boltprof", run_name="__main__")
"""
    process = start([*WRITERS["merge"], out], python=("-c", script), stdout=subprocess.PIPE)
    assert process.stdout.readline() == "looping\n"
    time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert finish(process) == (-signal.SIGINT, [])
    assert contents(out.parent) == {"out": BEFORE}


@pytest.mark.skipif(not hasattr(fcntl, "F_SETPIPE_SZ"), reason="a pipe's size cannot be set")
@pytest.mark.parametrize("name", ["match-json", "merge"])
def test_ctrl_c_while_standard_output_is_full(name):
    reading, writing = os.pipe()
    with open(reading, "rb") as unread, open(writing, "wb") as stream:
        fcntl.fcntl(stream, fcntl.F_SETPIPE_SZ, 4096)
        process = start(PRINTERS[name], stdout=stream)
        select.select([unread], [], [], 60)
        process.send_signal(signal.SIGINT)
        assert finish(process) == (-signal.SIGINT, [])


def test_nohup_is_respected(out, tmp_path):
    process, pipe = start_reading([*WRITERS["merge"], out], tmp_path, ignored=signal.SIGHUP)
    with pipe:
        process.send_signal(signal.SIGHUP)
        os.set_blocking(pipe.fileno(), True)
        pipe.write(Path(PROFILE).read_bytes())
    assert finish(process) == (0, [])
    assert out.read_bytes().startswith(b"---")


def test_a_closed_pipe_is_no_error(printer, closed_pipe):
    assert finish(start(printer, stdout=closed_pipe)) == (0, [])


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_closed_pipes_keep_the_status_of_the_gate(closed_pipe, unbuffered):
    words = [*PRINTERS["match"], "--fail-under", "99"]
    assert finish(start(words, stdout=closed_pipe, stderr=closed_pipe, unbuffered=unbuffered)) == (1, [])


def check_refused(process, number):
    status, lines = finish(process)
    assert (status, len(lines)) == (2, 1), lines
    assert lines[0].startswith("boltprof: error: ")
    assert os.strerror(number) in lines[0]


@needs_dev_full
def test_a_full_standard_output_is_an_error(printer):
    with open("/dev/full", "wb") as full:
        check_refused(start(printer, stdout=full), errno.ENOSPC)


@needs_dev_full
def test_a_full_standard_error_keeps_the_status():
    with open("/dev/full", "wb") as full:
        assert finish(start(["match", NEW, PROFILE], stderr=full)) == (2, [])


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("name", ["match", "help"])
def test_a_report_that_is_cut_short_is_an_error(name, unbuffered, out):
    with out.open("wb") as stream:
        check_refused(start(PRINTERS[name], stdout=stream, size_limit=100, unbuffered=unbuffered), errno.EFBIG)


def test_a_disk_that_fills_keeps_the_old_file(writer, out):
    check_refused(start([*writer, out], size_limit=100), errno.EFBIG)
    assert contents(out.parent) == {"out": BEFORE}


def test_no_arguments_list_the_commands():
    status, lines = finish(start([]))
    assert status == 2
    assert any(line.split()[:1] == ["repair"] for line in lines)
