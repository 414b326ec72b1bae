"""Function tables of files made in memory."""

import tempfile
from pathlib import Path

from boltprof.binary.elf import open_elf
from boltprof.binary.functions import FunctionTable
from tests.binary.elf_writer import write_elf


def open_bytes(data):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "program")
        path.write_bytes(data)
        return open_elf(path)


def table_of(symbols=(), extra=(), **options):
    return FunctionTable(open_bytes(write_elf(symbols, extra, **options)))


def names_of(table):
    return [table.names(function) for function in range(len(table))]


def extents_of(table):
    return [(table.address(i), table.size(i), table.max_size(i)) for i in range(len(table))]
