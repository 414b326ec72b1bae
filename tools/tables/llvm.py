"""LLVM's disassembler and its descriptions of opcodes and registers, for any architecture."""

import ctypes
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from ctypes import c_char_p, c_size_t, c_void_p
from pathlib import Path
from typing import Any, NamedTuple


class Opcode(NamedTuple):
    name: str
    properties: frozenset[str]
    definitions: int  # this many leading operands are written
    implicit_writes: tuple[int, ...]
    mnemonic: str


class Register(NamedTuple):
    name: str
    overlaps: frozenset[int]


class Decoded(NamedTuple):
    opcode: int
    size: int
    register_bits: int  # bit N is set when operand N is a register
    operands: tuple[int, ...]


def _configuration(version: int, option: str) -> list[str]:
    return subprocess.check_output([f"llvm-config-{version}", option], text=True).split()


def flow_by_properties(opcode: Opcode) -> str:
    """The `bp_flow` of an opcode that BOLT does not single out by name."""
    properties = opcode.properties
    if "return" in properties:
        return "RETURN"
    if "call" in properties:
        return "CALL" if "relative" in properties else "INDIRECT_CALL"
    if "branch" in properties and "relative" in properties:
        return "JUMP" if "barrier" in properties else "CONDITIONAL_JUMP"
    if "branch" in properties:
        return "INDIRECT_JUMP"
    return "TRAP" if "terminator" in properties else "PLAIN"


def is_installed(version: int) -> bool:
    """Whether the shim can be built: that takes LLVM's headers and a C++ compiler."""
    if not (shutil.which(f"llvm-config-{version}") and shutil.which("c++")):
        return False
    return Path(_configuration(version, "--includedir")[0], "llvm/MC/MCInst.h").exists()


def _load_shim(version: int) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as directory:
        library = f"{directory}/shim.so"
        source = Path(__file__).with_name("shim.cpp")
        compiling = ["-O1", "-shared", "-fPIC", *_configuration(version, "--cxxflags")]
        linking = [*_configuration(version, "--ldflags"), *_configuration(version, "--libs")]
        subprocess.run(["c++", *compiling, source, "-o", library, *linking], check=True)
        shim = ctypes.CDLL(library)
    signatures: list[tuple[Any, Any, list[Any]]] = [
        (shim.shim_open, c_void_p, [c_char_p]),
        (shim.shim_select, None, [c_void_p, c_char_p]),
        (shim.shim_extensions, c_char_p, [c_void_p]),
        (shim.shim_opcodes, c_char_p, [c_void_p]),
        (shim.shim_registers, c_char_p, [c_void_p]),
        (shim.shim_decode, c_size_t, [c_void_p, c_char_p, c_size_t, c_void_p]),
        (shim.shim_encode_again, c_size_t, [c_void_p, c_char_p, c_size_t, c_void_p]),
        (shim.shim_decode_words, None, [c_void_p, c_char_p, c_size_t, c_size_t, c_void_p]),
        (shim.shim_scan, None, [c_void_p, c_char_p, c_size_t, c_char_p, c_size_t, c_size_t, c_void_p]),
    ]
    for function, result, arguments in signatures:
        function.restype, function.argtypes = result, arguments
    return shim


def _fields(text: bytes) -> list[list[str]]:
    return [line.split("|", 4) for line in text.decode().splitlines()]


class Llvm:
    """One target of one LLVM version. Two versions cannot share a process."""

    def __init__(self, version: int, triple: str) -> None:
        self.release = _configuration(version, "--version")[0]
        self._shim = _load_shim(version)
        self._machine = self._shim.shim_open(triple.encode())
        if not self._machine:
            raise LookupError(f"LLVM {version} has no target for {triple}")
        self._answer = (ctypes.c_int64 * 64)()
        self.opcodes = [
            Opcode(name, frozenset(properties.split()), int(definitions), tuple(map(int, writes.split())), mnemonic)
            for name, properties, definitions, writes, mnemonic in _fields(self._shim.shim_opcodes(self._machine))
        ]
        self.registers = [
            Register(name, frozenset(map(int, overlaps.split())))
            for name, overlaps in _fields(self._shim.shim_registers(self._machine))
        ]

    def extensions(self) -> list[str]:
        """The features that are extensions of RISC-V."""
        return str(self._shim.shim_extensions(self._machine).decode()).split()

    def select(self, features: Iterable[str]) -> None:
        """From now on it decodes RV64 with these extensions, and those that they imply."""
        self._shim.shim_select(self._machine, ",+".join(["+64bit", *features]).encode())

    def decode(self, code: bytes) -> Decoded | None:
        """The instruction at the start of `code`."""
        count = self._shim.shim_decode(self._machine, code, len(code), self._answer)
        if not count:
            return None
        opcode, size, register_bits, *operands = self._answer[:count]
        return Decoded(opcode, size, register_bits, tuple(operands))

    def encode_again(self, code: bytes) -> bytes:
        """What LLVM's encoder makes of the instruction at the start of `code`; nothing if there is none."""
        size = self._shim.shim_encode_again(self._machine, code, len(code), self._answer)
        return ctypes.string_at(self._answer, size)

    def decode_words(self, words: bytes, width: int) -> bytearray:
        """Gives `width` 64-bit numbers a word: operand count + 3 (0 if invalid), then the fields of a `Decoded`."""
        count = len(words) // 4
        rows = bytearray(8 * width * count)
        self._shim.shim_decode_words(self._machine, words, count, width, (ctypes.c_char * len(rows)).from_buffer(rows))
        return rows

    def scan(self, head: bytes, tails: bytes, tail_size: int) -> bytes:
        """Decodes `head` before each tail. Gives 32 bits a tail: opcode | (size - len(head)) << 16, or 0."""
        count = len(tails) // tail_size
        answers = (ctypes.c_uint32 * count)()
        self._shim.shim_scan(self._machine, head, len(head), tails, tail_size, count, answers)
        return bytes(answers)
