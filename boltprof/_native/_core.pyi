"""The binding's types. A `memoryview` result is a typed column that owns its memory."""

from collections.abc import Callable
from enum import IntEnum
from mmap import mmap

# binding/module.c

class Damaged(Exception):
    """The core refused its input. `args` is the cause and the byte offset in the file."""

# binding/constants.c

RELEASES: list[tuple[int, int, int, int, int, int]]  # the fields of `boltprof.releases.Traits`

class BlockFlag(IntEnum):
    ENTRY = ...
    LANDING_PAD = ...
    FALLS_THROUGH = ...
    CONDITIONAL = ...
    HELD = ...

class Derivation(IntEnum):
    NOT = ...
    AS_BOLT = ...
    BY_FLOW = ...

class Fate(IntEnum):
    COUNTED = ...
    RETURN = ...
    NO_FUNCTION = ...
    TRACE_COUNTED = ...
    TRACE_OUT_OF_RANGE = ...
    TRACE_MISMATCHING = ...
    TRACE_WITHOUT_CFG = ...

class Fault(IntEnum):
    FITS = ...
    OUTSIDE = ...
    MID_BLOCK = ...
    NOT_A_BRANCH = ...
    NO_EDGE = ...
    MID_INSTRUCTION = ...

class Flow(IntEnum):
    PLAIN = ...
    NOP = ...
    PREFIX = ...
    CALL = ...
    INDIRECT_CALL = ...
    JUMP = ...
    CONDITIONAL_JUMP = ...
    INDIRECT_JUMP = ...
    RETURN = ...
    TRAP = ...
    REENCODED = ...
    UNSUPPORTED = ...
    TAIL_CALL = ...
    CONDITIONAL_TAIL_CALL = ...
    INDIRECT_TAIL_CALL = ...

class FunctionFlag(IntEnum):
    PLT = ...
    PSEUDO = ...
    HOLDS_OBJECT = ...
    OVERLAPS = ...
    DOTTED_NAME = ...
    PART_NAME = ...
    VENEER = ...

class Kind(IntEnum):
    NUMBER = ...
    VERSION = ...
    BOOLEAN = ...
    WORD = ...
    WORDS = ...
    RECORD = ...
    TEXT = ...
    EVENT = ...
    NUMBERS = ...
    RECORDS = ...

class Line(IntEnum):
    START = ...
    COST = ...
    JUMP = ...
    BRANCH = ...
    CALL = ...
    END = ...

class MisfitKind(IntEnum):
    BLOCK = ...
    CALL_OFFSET = ...
    NOT_A_CALL = ...
    EDGE_TARGET = ...
    NO_EDGE = ...

class Obstacle(IntEnum):
    NONE = ...
    NOT_SELECTED = ...
    STATIC_INIT = ...
    PSEUDO = ...
    EMPTY = ...
    HOLDS_OBJECT = ...
    OVERLAPS = ...
    UNDECODABLE = ...
    REENCODED = ...
    UNSUPPORTED_BRANCH = ...
    BAD_TARGET = ...
    BAD_PADDING = ...
    SPLIT_WITHOUT_RELOCATIONS = ...
    ENTRIES_WITHOUT_RELOCATIONS = ...
    UNREADABLE_LSDA = ...
    UNKNOWN_JUMP = ...
    TAKES_OWN_ADDRESS = ...
    UNCLAIMED_POINTER = ...
    NO_DECODER = ...

class Oddity(IntEnum):
    CRLF = ...
    TAB = ...
    BLANK_LINE = ...
    COMMENT = ...
    INDENT = ...
    AFTER_MEMORY = ...

class SampleUnit(IntEnum):
    BLOCK = ...
    INSTRUCTION = ...
    BRANCH = ...

class Spot(IntEnum):
    BLOCK = ...
    EDGE = ...
    CALL = ...

class Stop(IntEnum):
    DONE = ...
    DECLINED = ...
    NEEDS_MORE = ...
    NO_MEMORY = ...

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

# binding/counting.c

def count_samples(
    table: Functions, samples: tuple[object, ...], bat: object, /
) -> tuple[tuple[memoryview, ...], list[int]]:
    """As `Code.count_traces`."""

def functions_hit(table: Functions, addresses: object, /) -> tuple[memoryview, bool]:
    """A byte for each function: whether it holds one of the addresses. And whether any of them is in padding."""

def link_offsets(ranges: object, offsets: object, /) -> memoryview:
    """The address of each file offset. `ranges` has an offset, a size and an address for each loaded part, sorted."""

# binding/picking.c

def pick(values: object, rows: object, /) -> memoryview:
    """The value in each of the rows; 0 for a row that the column lacks."""

def put(column: object, rows: object, values: object, /) -> None:
    """Overwrites the rows. Each takes an equal share of the values, which is the width of a row."""

def differing_rows(one: object, other: object, /) -> memoryview:
    """The rows in which two columns differ, ascending."""

def pick_children(first: object, rows: object, /) -> tuple[memoryview, memoryview]:
    """The `first` column of those rows alone, and their children's rows. A row that `first` lacks has none."""

def pick_records(
    kinds: memoryview, source: memoryview, target: memoryview, is_dropped: bytes, /
) -> tuple[memoryview, memoryview, memoryview, memoryview]:
    """Of the records that stay: the kinds, the rows, and the rows of each end, 2**32 - 1 for a dropped one."""

# binding/yaml.c

class YamlScanner:
    """A scan takes whole lines, and returns why it stopped, the bytes that it consumed and the next line's number."""

    def scan_section(self, text: bytes | memoryview, line: int, is_last: bool, /) -> tuple[int, int, int]: ...
    def scan_entries(
        self, text: bytes | memoryview, line: int, is_last: bool, indent: int, /
    ) -> tuple[int, int, int]: ...
    def long_runs(self) -> list[tuple[int, int]]:
        """Where the entry or section that was just declined has many valid list items, as offsets in it."""
    def unknown_keys(self) -> list[tuple[str, str, int]]:
        """The record's name, the key, and the line where they first met."""

    def take_columns(self) -> list[tuple[str, memoryview]]: ...

def yaml_schema() -> list[tuple[str, list[tuple[str, int, bool, int, int, list[str]]]]]:
    """Each record's name, and each field's key, kind, whether it is required, width, child record and words."""

def yaml_columns() -> list[tuple[str, str, bool]]:
    """Each column's name and item type, and whether it is empty when all its values are 0."""

# binding/yaml_writer.c

def yaml_text(columns: dict[str, memoryview], entry: int, entry_count: int, enough: int, /) -> tuple[memoryview, int]:
    """The document's text from an entry on, until there are `enough` bytes, and the entry that comes next."""

# binding/fdata_writer.c

def callgrind_text(
    kinds: memoryview, addresses: memoryview, numbers: memoryview, places: memoryview, /
) -> tuple[memoryview, memoryview]: ...
def fdata_edges(name: bytes, edges: memoryview, /) -> tuple[memoryview, int]: ...
def fdata_text(columns: tuple[memoryview, ...], row: int, enough: int, /) -> tuple[memoryview, int, int]:
    """The lines from a row on, until there are `enough` bytes; the row that comes next; and how many counts were cut.

    The columns are the names, their starts, and those of a `Rows`.
    """

# binding/fdata.c

class FdataScanner:
    def scan(self, text: bytes | memoryview, line: int, samples: bool, /) -> tuple[int, int, str | None]:
        """Reads whole lines up to one that is no record: the bytes consumed, the next line's number, its damage."""

    def add_names(self, text: memoryview, starts: memoryview, /) -> memoryview: ...
    def add_name(self, name: bytes, /) -> int:
        """The number by which `add_rows` knows the name."""

    def add_rows(self, rows: tuple[memoryview, ...], samples: bool, /) -> None:
        """Takes records that are already in columns."""

    def record_count(self) -> int: ...
    def oddities(self) -> list[int]:
        """The first line of each `Oddity`, or 0."""

    def finish(self) -> tuple[tuple[memoryview, ...], tuple[memoryview, ...], tuple[memoryview, ...], int]:
        """The fields of `Records`. It leaves the scanner empty."""

# binding/watch.c

class Watch:
    """Notes an open file's size and time of modification."""

    def __init__(self, descriptor: int, make_error: Callable[[], Exception], /) -> None: ...
    def cover(self, mapping: mmap, /) -> None:
        """Lost pages of the file's mapping read as zeros from here on. The mapping must outlive the watch."""
    def check(self) -> None:
        """Raises the error if the file has changed, or a page was lost."""

# binding/functions.c

class Functions:
    """A binary's functions. A `watch` promises that `file` is a read-only file mapping, whose pages can be dropped."""

    def __init__(
        self,
        file: mmap | bytes,
        sections: tuple[tuple[bytes, int, int, int, int, int, int, int], ...],
        machine: int,
        fixed_address: bool,
        watch: Watch | None,
    ) -> None: ...
    def __len__(self) -> int: ...
    def address(self, function: int, /) -> int: ...
    def size(self, function: int, /) -> int: ...
    def max_size(self, function: int, /) -> int:
        """With the padding that follows."""
    def fid(self, function: int, /) -> int: ...
    def flags(self, function: int, /) -> int: ...
    def lsda(self, function: int, /) -> int: ...
    def names(self, function: int, /) -> list[str]:
        """In BOLT's order, the primary name first."""
    def primary_name(self, function: int, /) -> str: ...
    def stems(self, function: int, /) -> list[tuple[bytes, bool, int | None]]:
        """For each of its symbols: the bare name, whether it is local, and which FILE symbol it follows."""
    def find(self, name: bytes, /) -> tuple[int | None, bool, int, int | None] | None:
        """The function it leads to, whether it is that one's own name, its address, and its FILE symbol."""
    def link(self, names: memoryview, starts: memoryview, /) -> tuple[memoryview, memoryview]:
        """For each of a profile's names: its function or 2**32 - 1, and whether it is that function's own name."""

    def containing(self, address: int, /) -> int | None: ...
    def object_containing(self, address: int, /) -> tuple[int, int] | None:
        """The address and size of the innermost named object."""
    def with_flags(self, any_of: int, /) -> memoryview: ...
    def symbol_entries(self) -> list[int]: ...
    def repeated_globals(self) -> list[str]: ...
    def code_size(self) -> int:
        """The bytes of all functions that are not part of the PLT."""
    def size_of(self, functions: object, /) -> int:
        """The bytes of the functions in a column. One that is repeated counts once."""
    def file_count(self) -> int: ...
    def bytes_held(self) -> dict[str, int]: ...
    def drop_pages(self) -> None:
        """Takes the file out of the resident set. Look-ups do so by themselves after about 12 MB."""

# binding/decoders.c

def architecture(machine: int, /) -> tuple[str | None, bool, bool]:
    """For an ELF machine number: its name, whether it is decoded, and whether lite mode is llvm-bolt's default."""

def decode(
    machine: int, code: bytes, /
) -> list[tuple[int, int, int, int, int, bool, int, tuple[tuple[int, bool, int, int], ...]]]:
    """Sweeps `code` up to its end or to the first bytes that are no instruction.

    An instruction is (offset, size, opcode, flow, relative, pc_relative, memory, operands), and an operand is
    (value, is_register, position, width), as in `core/arch/instruction.h`.
    """

def opcode(machine: int, opcode: int, /) -> tuple[str, str]:
    """LLVM's name and mnemonic."""

def writes(machine: int, code: bytes, register: int, /) -> bool:
    """Whether an instruction of `code` writes to a register that overlaps `register`."""

# binding/code.c

class Code:
    def __new__(
        cls,
        table: Functions,
        skipped: bytearray,
        families: memoryview,
        has_relocations: bool,
        release: int = ...,
        aggregates: bool = ...,
        /,
    ) -> Code: ...
    def scan(self, first: int, end: int, /) -> None: ...
    def scan_and_survey(self, first: int, end: int, request: tuple[object, ...], /) -> tuple[memoryview, ...]:
        """`request` has the arguments of `survey`. Rows are void at the positions that `not_isolated` gives."""

    def not_isolated(self, functions: memoryview, /) -> memoryview: ...
    def scan_relocations(self) -> None: ...
    def settle(self) -> None: ...
    def survey(
        self,
        functions: memoryview,
        depth_first: bool,
        std_hash: bool,
        dialect: tuple[int, bool] = ...,
        profile: tuple[memoryview, memoryview, memoryview, memoryview, memoryview, memoryview, memoryview, bool] = ...,
        with_places: bool = False,
        /,
    ) -> tuple[memoryview, memoryview, memoryview, memoryview, memoryview]:
        """The fields of `bp_survey`. `profile` is the entries to check, then the fields of `bp_profile_shape`."""

    def outline(self, functions: object, depth_first: bool, /) -> tuple[memoryview, memoryview, memoryview]:
        """The contents, calls and ends of `bp_outlines`."""

    def records_to_blocks(
        self, columns: tuple[memoryview, ...], samples: bool, bolted: bool, unit: SampleUnit, placed: bytearray, /
    ) -> tuple[dict[str, memoryview], int]: ...
    def count_traces(self, traces: tuple[object, ...], bat: object, /) -> tuple[tuple[memoryview, ...], list[int]]:
        """The columns of `bp_counted`, and the sum for each `Fate`."""

    def disown_padding(self, addresses: object, /) -> None:
        """Changes the column in place. See core/samples/addresses.h."""

    def entry_costs(
        self, derivations: bytes, columns: tuple[memoryview, ...], depth_first: bool, /
    ) -> tuple[memoryview, memoryview, memoryview, memoryview, memoryview]: ...
    def entry_transfers(
        self, columns: tuple[memoryview, ...], depth_first: bool, dialect: tuple[int, bool], /
    ) -> tuple[memoryview, memoryview, memoryview, memoryview]: ...
    def record_costs(
        self, derivations: bytes, columns: tuple[memoryview, ...], bolted: bool, by_name: tuple[memoryview, ...], /
    ) -> tuple[memoryview, memoryview, memoryview, memoryview, memoryview]: ...
    def place_records(
        self, columns: tuple[memoryview, ...], samples: bool, bolted: bool, keep_placements: bool, /
    ) -> tuple[memoryview, memoryview]:
        """The fields of `bp_placing`. binding/fdata_placing.c lists the columns."""

    def attach_probes(
        self, source: object, columns: tuple[object, ...], samples: bool, depth_first: bool, /
    ) -> dict[str, memoryview]:
        """The fields of `bp_attached`. The columns are each entry's function, then those of `bp_profile_shape`."""

    def calls(self, first: int, end: int, /) -> memoryview:
        """`caller << 32 | callee` for the direct calls of a range of functions."""

    def neighbours(self, calls: memoryview, /) -> tuple[memoryview, memoryview]:
        """The fields of `bp_neighbours`."""

    def graph(
        self, function: int, dialect: tuple[int, bool] = ..., /
    ) -> tuple[int, memoryview, memoryview, memoryview, memoryview, memoryview]:
        """The obstacle, `bp_block` records, successors, landing pads, call sites and the depth-first order."""

    def exits(self, function: int, dialect: tuple[int, bool] = ..., /) -> memoryview:
        """For each block, the offsets of the instructions that its first edge and its other edges leave by."""

    def index_relocations(self) -> None:
        """Prepares for `bp_hash_blocks`, which may then run on any thread."""

    def block_hashes(self, function: int, dialect: tuple[int, bool] = ..., /) -> memoryview:
        """The hash that a profile holds for each block, by address."""

    def spell_blocks(self, function: int, dialect: tuple[int, bool] = ..., /) -> tuple[memoryview, memoryview]:
        """Each block's loose and strong string, and where each ends. For tests."""

    def bytes_held(self) -> dict[str, int]:
        """The heap that each structure keeps, once settled."""

# binding/circulation.c

def circulate(nodes: int, arcs: memoryview, /) -> memoryview:
    """The flow on each `bp_arc`."""

# binding/hashes.c

def xxh3(text: memoryview, /) -> int: ...
def std_hash(text: memoryview, /) -> int: ...

# binding/dwarf.c

class Dwarf:
    """See core/source/dwarf.h. `code` has a 64-bit start and end for each section of code."""

    def __new__(
        cls, sections: tuple[object, ...], mapped: int, code: object, supplement: Dwarf | None = None, /
    ) -> Dwarf: ...
    def source(self) -> object: ...
    def positions(
        self, address: int, size: int, /
    ) -> tuple[list[tuple[int, int, int]], list[tuple[int, int, int]]]: ...
    def places(self, addresses: object, /) -> memoryview:
        """A unit, a file and a line for each 64-bit address."""

    def path(self, unit: int, file: int, /) -> tuple[bytes, bytes, bytes]:
        """The parts to join, for a file that `places` gave."""

    def faults(self) -> list[str]: ...
    def units_read(self) -> int: ...

# binding/repair.c

class Task(IntEnum):
    CARRY = ...
    COPY = ...
    INFER = ...
    INFER_WELL = ...
    INFER_BEST = ...
    SURVEY = ...
    GUESS = ...

class Note(IntEnum):
    DRAFT = ...
    INLINED = ...
    CALLED = ...
    INDIRECT = ...
    GAINED = ...
    PAIRED = ...
    WORK = ...
    FLOW = ...
    BACKED = ...

class Drafter:
    """See `bp_repair`, whose fields are read by name from `weights`, `columns` and `pairs`."""

    def __new__(
        cls,
        weights: tuple[object, ...],
        columns: object,
        pairs: object,
        samples: bool,
        depth_first: bool,
        new: tuple[Code, tuple[int, bool], object],
        old: tuple[Code | None, tuple[int, bool], object],
        /,
    ) -> Drafter: ...
    def draft(self, tasks: object, /) -> tuple[list[tuple[str, memoryview]], memoryview, int]:
        """For `bp_task` records as 64-bit items: the columns, the `bp_note` records, and how many counts were cut."""

def add_drafts(batches: tuple[object, ...], terms: bytes, first: object, /) -> tuple[list[tuple[str, memoryview]], int]:
    """Entry k is the sum of the `bp_term` records from `first[k]` on. Also gives how many counts were cut."""

# binding/bat.c

def read_bat(contents: bytes, /) -> object:
    """The tables in the contents of a .note.bolt_bat note."""

def bat_origin(bat: object, address: int, /) -> tuple[int, int, memoryview, memoryview] | None:
    """Of the part at this address: hash, block count, the blocks' offsets, indices and hashes, side entries."""

def bat_exits(bat: object, address: int, table: Functions, /) -> memoryview:
    """`bp_bat_exits` of the function that has a part at this address."""

# binding/probes.c

def binary_probes(section: bytes, symbols: object, /) -> object:
    """The source for a .pseudo_probe section. `symbols` are `bp_probe_symbol` records, as 64-bit items."""

def probe_descriptors(section: bytes, /) -> tuple[memoryview, memoryview]:
    """The GUIDs and the checksums of a .pseudo_probe_desc section."""

def profile_probes(*columns: memoryview) -> object:
    """The source for the columns of `bp_probe_column`."""

def probe_positions(
    source: object, place: int, size: int, /
) -> tuple[list[tuple[int, int, int]], list[tuple[int, int, int, int]]]:
    """The fields of each `bp_frame` and `bp_mark` that a source finds."""

# binding/tally.c

class Tally:
    """See core/tables/tally.h. A column is a buffer of 1-, 4- or 8-byte items, and reads as 0 beyond its end."""

    def __new__(cls, keys: int, sums: int, maxima: int, limit: int, /) -> Tally: ...
    def add(self, columns: tuple[object, ...], weight: int, /) -> memoryview:
        """Adds as many rows as the first column has, and returns the row that each went into."""

    def row_count(self) -> int: ...
    def translate(self, field: int, numbers: object, /) -> None: ...
    def finish(self, formats: str, /) -> tuple[memoryview, tuple[memoryview, ...]]:
        """Each row's rank, and the sorted columns. A format is B, I or Q; in lower case, all zeros become no items."""

    def saturated(self) -> bool: ...

def find_blocks(columns: tuple[memoryview, memoryview, memoryview], cap: int, /) -> tuple[int, int, int]:
    """`bp_blocks_found`, from a function's contents and from old blocks' hashes and lengths."""

def identifier_overlap(first: bytes, second: bytes, /) -> float: ...
def find_relatives(
    table: Functions, wanted: bytes, queries: tuple[tuple[bytes, bytes], ...], /
) -> list[list[tuple[int, bytes]]]:
    """Functions and their symbols, for each symbol and own identifier. See core/repair/relatives.h."""

def gather(values: object, indices: object, /) -> memoryview:
    """The 32-bit value at each index."""

def spread(values: object, first: object, /) -> memoryview:
    """For each child row, its parent's 32-bit value."""

def first_children(parents: object, parent_of_child: object, /) -> memoryview:
    """The `first` column for children that are sorted by parent. Of `parents`, only the length counts."""

# binding/stopping.c

def stop_on(signal: int, /) -> None:
    """From now on this signal ends the process at once. Only the calling thread may then write files."""

def remove_on_stop(paths: bytes, /) -> None:
    """Sets the files that such a signal removes first. NULs separate their paths."""

# binding/recording.c

class RecordingScanner:
    """Adds up one recording. Its methods raise Damaged, whose offset is in the stream of records."""

    def add_event(self, attributes: bytes, ids: bytes, /) -> None: ...
    def scan_records(self, data: memoryview, is_inner: bool, /) -> tuple[int, bytes]:
        """The bytes consumed, and the record at which it stopped, if that is one for Python."""

    def end_records(self) -> tuple[list[bool], bool, int]:
        """Which events have samples, whether the last record is cut, and how many changes came too late."""

    def scan_lines(self, text: bytes | memoryview, line: int, is_script: bool, /) -> int:
        """Takes whole lines and the number of the first. Returns that of the next. Damaged has a line as offset."""

    def end_lines(self) -> tuple[bytes, bool, int, int]:
        """The events, a line each; whether there were mappings; the samples with no address, and with no file."""

    def files(self) -> list[tuple[bytes, bytes, tuple[int, int], int, bool, int]]:
        """The fields of `boltprof.perf_io.modules.MappedFile`."""

    def finish(self, module_of_file: object, /) -> tuple[list[memoryview], tuple[bool, int, int, int, int, int]]:
        """The sorted rows' columns, and the fields of `boltprof.perf_io.modules.Totals`."""
