"""Records a program as `perf record -j any,u` would, on a machine that cannot record branches.

    python -m tools.record -o perf.data [--plain] [--period N] [--depth N] [--samples N] PROGRAM [ARGUMENT ...]

qemu logs each block that the program runs, so the branch stacks are true. Mispredictions are invented: a branch counts
as one if it went elsewhere the time before. Only a program with one thread and no children can be followed.
"""

import argparse
import mmap
import os
import re
import struct
import subprocess
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from elftools.elf.elffile import ELFFile


class Machine(NamedTuple):
    name: str  # as uname has it
    always: bytes  # the mnemonics of branches that are always taken
    sometimes: bytes


MACHINES = {
    "EM_X86_64": Machine("x86_64", rb"(?:(?:notrack|bnd|repz?) )?(?:jmp|call|ret)q?", rb"j[a-z]+|loop[a-z]*"),
    "EM_AARCH64": Machine("aarch64", rb"b|bl|(?:br|blr|ret)(?:a[ab]z?)?", rb"b\.\w+|[ct]bn?z"),
    "EM_RISCV": Machine("riscv64", rb"j|jr|jalr?|ret", rb"b(?:eq|ne|[lg][te])[uz]?"),
}

PID = 4242
HEADER = struct.Struct("<8sQQ6Q32s")  # magic, its size, an attr's size; attrs, data and a spare table; features
_INSTRUCTION = re.compile(rb"0x(\w+):  ((?:[0-9a-f]{2,8} ?)+?)(?:  +(\S.*)| *)$")
_BRANCH = struct.Struct("<QQQ")
_MISPREDICTED, _PREDICTED = 1, 2
_COMM, _SAMPLE, _MMAP2, _FINISHED_ROUND = 3, 9, 10, 68
_ROUND = 500  # samples; about what perf's buffer holds
_USER, _EXEC, _SIZED_ID = 2, 1 << 13, 1 << 15
_IP_TID_TIME, _BRANCH_STACK = 0b111, 1 << 11
_BUILD_IDS, _ARCHITECTURE = 2, 6


class Mapping(NamedTuple):
    start: int
    size: int
    offset: int
    path: str
    build_id: bytes


class _Block:
    __slots__ = ("addresses", "always", "end", "is_branch", "last_successor")

    def __init__(self) -> None:
        self.addresses: list[int] = []
        self.end = self.last_successor = 0
        self.is_branch = self.always = False


def _record(kind: int, misc: int, body: bytes) -> bytes:
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def _padded(text: str) -> bytes:
    raw = os.fsencode(text)
    return raw + bytes(8 - len(raw) % 8)


def _code_mappings(path: str, address: int, offset: int) -> list[Mapping]:
    """The executable segments of the file whose byte `offset` is at `address`."""
    with open(path, "rb") as file:
        elf = ELFFile(file)
        notes = (note for segment in elf.iter_segments("PT_NOTE") for note in segment.iter_notes())  # type: ignore[attr-defined]
        build_id = next((bytes.fromhex(note.n_desc) for note in notes if note.n_type == "NT_GNU_BUILD_ID"), b"")
        code = [segment.header for segment in elf.iter_segments("PT_LOAD") if segment["p_flags"] & 1]
    holder = next(each for each in code if each.p_offset <= offset < each.p_offset + each.p_filesz)
    base, found = address - (offset - holder.p_offset + holder.p_vaddr), []
    for each in code:
        lead = each.p_vaddr % mmap.PAGESIZE
        size = lead + each.p_memsz + -(lead + each.p_memsz) % mmap.PAGESIZE
        found.append(Mapping(base + each.p_vaddr - lead, size, each.p_offset - lead, path, build_id))
    return found


class Run:
    """A program under qemu. `mappings` grows as it reaches more files."""

    def __init__(self, machine: Machine, pid: int, log: Iterable[bytes]) -> None:
        self.machine, self._pid, self._log = machine, pid, log
        self.mappings: list[Mapping] = []
        self.aliases: dict[str, str] = {}  # by a file's real path: the one to record

    def _locate(self, address: int) -> None:
        """qemu leaves the guest's addresses as they are, and waits while its log is not read."""
        if any(each.start <= address < each.start + each.size for each in self.mappings):
            return
        for line in Path(f"/proc/{self._pid}/maps").read_text().splitlines():
            span, _, offset, _, _, *path = line.split(maxsplit=5)
            start, end = (int(each, 16) for each in span.split("-"))
            if start <= address < end and path and path[0].startswith("/"):
                found = _code_mappings(path[0], address, address - start + int(offset, 16))
                self.mappings += (each._replace(path=self.aliases.get(each.path, each.path)) for each in found)

    def blocks(self) -> Iterator[_Block]:
        always, sometimes = (re.compile(rb"(?:%b)(?: |$)" % each) for each in self.machine[1:])
        known: dict[bytes, _Block] = {}  # by the whole line, which names one translation
        latest = _Block()
        for line in self._log:
            if block := known.get(line):
                yield block
            elif line.startswith(b"Trace"):
                if not latest.addresses or latest.addresses[0] != int(line.split(b"/")[1], 16):
                    raise RuntimeError("qemu's log is out of order: the program must have one thread and no children")
                self._locate(latest.addresses[0])
                known[line] = latest
                yield latest
            elif line.startswith(b"IN:"):
                latest = _Block()
            elif found := _INSTRUCTION.match(line):
                address = int(found[1], 16)
                latest.end = address + len(found[2].replace(b" ", b"")) // 2
                if text := found[3]:  # or else the line has the rest of a long instruction's bytes
                    latest.addresses.append(address)
                    latest.always = bool(always.match(text))
                    latest.is_branch = latest.always or bool(sometimes.match(text))

    def branch_samples(self, period: int, depth: int) -> Iterator[tuple[int, bytes]]:
        """The address and the stack after every `period` taken branches."""
        stack: deque[bytes] = deque(maxlen=depth)
        previous, left = _Block(), period
        for block in self.blocks():
            if previous.is_branch:
                target = block.addresses[0]
                if previous.always or target != previous.end:
                    flag = _PREDICTED if target == previous.last_successor else _MISPREDICTED
                    stack.appendleft(_BRANCH.pack(previous.addresses[-1], target, flag))
                    if not (left := left - 1):
                        left = period
                        yield target, struct.pack("<Q", len(stack)) + b"".join(stack)
                previous.last_successor = target
            previous = block

    def plain_samples(self, period: int) -> Iterator[tuple[int, bytes]]:
        """The address of every `period`th instruction."""
        ahead = period - 1
        for block in self.blocks():
            while ahead < len(block.addresses):
                yield block.addresses[ahead], b""
                ahead += period
            ahead -= len(block.addresses)


@contextmanager
def running(command: Sequence[str | Path], folder: Path | None = None) -> Iterator[Run]:
    with open((folder or Path()) / command[0], "rb") as file:
        machine = MACHINES[ELFFile(file)["e_machine"]]
    libraries = [] if machine.name == os.uname().machine else ["-L", f"/usr/{machine.name}-linux-gnu"]
    reading, writing = os.pipe()
    qemu = [f"qemu-{machine.name}", *libraries, "-d", "in_asm,exec,nochain", "-D", f"/dev/fd/{writing}"]
    with (
        subprocess.Popen([*qemu, *command], cwd=folder, stdout=subprocess.DEVNULL, pass_fds=[writing]) as process,
        open(reading, "rb") as log,
    ):
        os.close(writing)
        try:
            yield Run(machine, process.pid, log)
            if not log.peek(1) and process.wait():
                raise subprocess.CalledProcessError(process.returncode, process.args)
        finally:
            process.kill()


def _attribute(has_stacks: bool) -> bytes:
    """Of cycles:u, with no ids."""
    fields = _IP_TID_TIME | (_BRANCH_STACK if has_stacks else 0)
    flags = sum(1 << bit for bit in (5, 6, 8, 9, 18, 23, 24))  # user only; mmap, comm, sample_id_all, mmap2, comm_exec
    any_user_branch = 0b1001 if has_stacks else 0
    return struct.pack("<IIQQQQQ24xQ48x16x", 0, 128, 0, 1, fields, 0, flags, any_user_branch)


def _features(run: Run) -> list[bytes]:
    ids = {each.path: each.build_id for each in run.mappings if each.build_id}
    entries = (struct.pack("<i20sB3x", -1, ids[path], len(ids[path])) + _padded(path) for path in ids)
    name = _padded(run.machine.name)
    return [b"".join(_record(0, _USER | _SIZED_ID, entry) for entry in entries), struct.pack("<I", len(name)) + name]


def write(file: BinaryIO, run: Run, name: str, samples: Iterable[tuple[int, bytes]], has_stacks: bool) -> int:
    """Writes perf.data, and returns the number of samples."""
    attribute = _attribute(has_stacks)
    file.write(bytes(HEADER.size) + attribute)
    start, mapped, count = file.tell(), 0, 0
    ours = struct.pack("<II", PID, PID)
    file.write(_record(_COMM, _USER | _EXEC, ours + _padded(name[:15]) + ours + struct.pack("<Q", 1)))
    for count, (address, stack) in enumerate(samples, 1):
        for each in run.mappings[mapped:]:
            place = struct.pack("<QQQ24xII", *each[:3], mmap.PROT_READ | mmap.PROT_EXEC, mmap.MAP_PRIVATE)
            when = struct.pack("<Q", 1000 * count - 1)
            file.write(_record(_MMAP2, _USER, ours + place + _padded(each.path) + ours + when))
        mapped = len(run.mappings)
        file.write(_record(_SAMPLE, _USER, struct.pack("<QIIQ", address, PID, PID, 1000 * count) + stack))
        if count % _ROUND == 0:
            file.write(_record(_FINISHED_ROUND, 0, b""))
    end, features = file.tell(), _features(run)
    offset = end + 16 * len(features)
    for feature in features:
        file.write(struct.pack("<QQ", offset, len(feature)))
        offset += len(feature)
    file.writelines(features)
    bits = (1 << _BUILD_IDS | 1 << _ARCHITECTURE).to_bytes(32, "little")
    file.seek(0)
    size = len(attribute)
    file.write(HEADER.pack(b"PERFILE2", HEADER.size, size, HEADER.size, size, start, end - start, 0, 0, bits))
    return count


def record(
    command: Sequence[str | Path],
    output: Path,
    *,
    plain: bool = False,
    period: int = 101,
    depth: int = 32,
    samples: int | None = None,
    folder: Path | None = None,
    installed: str | None = None,
) -> int:
    """Runs `command` in `folder` to its end, or until it has given `samples`. Returns how many it gave.

    The recording says that the program was at the path `installed`.
    """
    with running(command, folder) as run, output.open("wb") as file:
        if installed:
            run.aliases[str(((folder or Path()) / command[0]).resolve())] = installed
        taken = run.plain_samples(period) if plain else run.branch_samples(period, depth)
        return write(file, run, Path(installed or command[0]).name, islice(taken, samples), not plain)


def repeat(recording: Path, output: Path, copies: int) -> None:
    """Writes one of our recordings as if the program had run that many times in a row."""
    whole = recording.read_bytes()
    *head, start, size, _, _, bits = HEADER.unpack_from(whole)
    data, clocks, at = bytearray(whole[start : start + size]), [], 0
    while at < size:
        kind, _, length = struct.unpack_from("<IHH", data, at)
        if kind != _FINISHED_ROUND:
            clocks.append(at + (24 if kind == _SAMPLE else length - 8))
        at += length
    words = memoryview(data).cast("Q")
    duration, features = words[clocks[-1] // 8], int.from_bytes(bits, "little").bit_count()
    with output.open("wb") as file:
        file.write(HEADER.pack(*head, start, copies * size, 0, 0, bits) + whole[HEADER.size : start])
        for _ in range(copies):
            file.write(data)
            for clock in clocks:
                words[clock // 8] += duration
        for offset, length in struct.iter_unpack("<QQ", whole[start + size :][: 16 * features]):
            file.write(struct.pack("<QQ", offset + (copies - 1) * size, length))
        file.write(whole[start + size + 16 * features :])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--plain", action="store_true", help="samples without branch stacks")
    parser.add_argument("--period", type=int, default=101, help="taken branches, or instructions, between samples")
    parser.add_argument("--depth", type=int, default=32, help="branches in a stack")
    parser.add_argument("--samples", type=int, help="stop the program after this many")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    print(record(**vars(parser.parse_args())), "samples")


if __name__ == "__main__":
    main()
