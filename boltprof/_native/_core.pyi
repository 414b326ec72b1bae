"""The binding's types. A `memoryview` result is a typed column that owns its memory."""

# binding/module.c

class Damaged(Exception):
    """The core refused its input. `args` is the cause and the byte offset in the file."""

# binding/id_map.c

class IdTable:
    def __len__(self) -> int: ...
    def get(self, key: object, /) -> int | None: ...
    def put(self, key: int, index: int, /) -> None: ...
    def put_positions(self, ids: memoryview, /) -> None: ...
    def ids(self) -> memoryview: ...
    def statistics(self) -> tuple[int, int, int, int]:
        """The capacity, the slots' bytes, and the total and the largest number of probes over all ids."""

# binding/sums.c

def sum_ranges(values: memoryview, bounds: memoryview, /) -> memoryview:
    """The low and the high 64 bits of each sum of `values` from one bound to the next."""

# binding/yaml.c

# binding/functions.c

# binding/x86.c

def x86_decode(
    code: bytes, /
) -> list[tuple[int, int, int, int, int, bool, int, tuple[tuple[int, bool, int, int], ...]]]:
    """Sweeps `code` up to its end or to the first bytes that are no instruction.

    An instruction is (offset, size, opcode, flow, relative, pc_relative, memory, operands), and an operand is
    (value, is_register, position, width), as in `core/isa/instruction.h`.
    """

def x86_opcode(opcode: int, /) -> tuple[str, str]:
    """LLVM's name and mnemonic."""

def x86_writes(code: bytes, register: int, /) -> bool:
    """Whether an instruction of `code` writes to a register that overlaps `register`."""

# binding/code.c
