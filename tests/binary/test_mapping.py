"""A binary that changes while it is open."""

import os
import signal
import subprocess
import sys

import pytest

import boltprof
from boltprof.binary import HashScheme, program_of
from boltprof.binary.elf import open_elf
from boltprof.binary.functions import FunctionTable
from boltprof.binary.symbols import SymbolsByAddress
from tests.binary import elf_writer as w


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "program"
    dwarf = [w.Section(".debug_info", bytes(8)), w.Section(".debug_line", bytes(8))]
    path.write_bytes(w.write_elf([w.Symbol("main", w.TEXT, 1)], dwarf))
    os.utime(path, (1, 1))  # so that a write within the same tick of the clock shows
    return path


CHANGES = {
    "emptied": lambda path: os.truncate(path, 0),
    "cut within a page": lambda path: os.truncate(path, 100),
    "same size": lambda path: path.write_bytes(path.read_bytes().replace(b"main", b"niam")),
}
READS = {
    "table": lambda program: FunctionTable(program.elf),
    "name": lambda program: program.table.primary_name(0),
    "names": lambda program: program.table.names(0),
    "look-up": lambda program: program.function("main"),
    "scan": lambda program: program.code(b"\x01").scanned(),
    "graph": lambda program: program.code().build(0),
    "hash": lambda program: program.code().hash(0, HashScheme()),
    "block hashes": lambda program: program.code().cfg(0).block_hashes(),
    "calls": lambda program: program.code().neighbours(),
    "slice": lambda program: SymbolsByAddress(program.elf),
    "search": lambda program: program.elf.data.find(b"main"),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("read", READS)
def test_a_read_after_a_change_is_an_error(path, change, read):
    program = program_of(path)
    program.code().cfg(0)
    CHANGES[change](path)
    with pytest.raises(boltprof.InputError, match="changed while it was being read") as raised:
        READS[read](program)
    assert raised.value.path == str(path)


def test_a_binary_that_is_replaced_by_another_file_stays_readable(path):
    binary = boltprof.open_binary(path)
    path.chmod(0o755)
    path.unlink()
    path.write_bytes(b"other")
    assert len(binary.function("main").blocks) == 1


def test_a_page_lost_in_the_middle_of_a_read_is_an_error_even_if_the_file_is_put_back(path):
    content, data = path.read_bytes(), open_elf(path).data
    os.truncate(path, 0)
    assert memoryview(data)[0] == 0
    path.write_bytes(content)
    os.utime(path, (1, 1))
    with pytest.raises(boltprof.InputError, match="changed"):
        data[:4]


HOST = """
import faulthandler, mmap, os, signal, sys, boltprof
{before}
binary = boltprof.open_binary(sys.argv[1])
{after}
again = boltprof.open_binary(sys.argv[1])
with open(sys.argv[1] + ".own", "w+b") as file:
    file.truncate(10)
    own = mmap.mmap(file.fileno(), 0)
    file.truncate(0)
{event}
"""
SEND = "os.kill(os.getpid(), signal.SIGBUS)"
HANDLE = "signal.signal(signal.SIGBUS, lambda *_: sys.exit(7))"


@pytest.mark.parametrize(
    ("before", "after", "event", "status", "reports"),
    [
        ("", "", "own[0]", -signal.SIGBUS, 0),
        ("", "", SEND, -signal.SIGBUS, 0),
        ("signal.signal(signal.SIGBUS, signal.SIG_IGN)", "", SEND, 0, 0),
        (HANDLE, "", SEND, 7, 0),
        ("", HANDLE, SEND, 7, 0),
        ("faulthandler.enable()", "", "own[0]", -signal.SIGBUS, 1),
        ("", "faulthandler.enable()", "own[0]", -signal.SIGBUS, 1),
    ],
)
def test_a_host_programs_own_bus_errors_go_where_it_sent_them(path, before, after, event, status, reports):
    script = "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))" + HOST
    command = [sys.executable, "-c", script.format(before=before, after=after, event=event), path]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
    assert (done.returncode, done.stderr.count("Fatal Python error")) == (status, reports)
