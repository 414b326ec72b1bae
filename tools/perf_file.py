"""Writes perf.data record by record, for tests and for the fuzzer's seeds. tools/record.py records real programs."""

import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

IP, TID, TIME, ADDRESS, READ, CHAIN, ID, CPU, PERIOD, STREAM, RAW, STACK = (1 << bit for bit in range(12))
IDENTIFIER = 1 << 16
USUAL = IP | TID | TIME | STACK
EVERY_FIELD = (1 << 12) - 1 | IDENTIFIER
ANY_BRANCH, ANY_CALL, CALL_STACK, HAS_INDEX = 8, 16, 1 << 11, 1 << 17

_USER = 2
_READ_FORMAT = 0b11111  # a group, with both times, ids and losses
_ATTRIBUTES_SIZE = 128
_HEADER_SIZE = 104


def record(kind: int, body: bytes = b"", misc: int = 0) -> bytes:
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def _padded(text: bytes) -> bytes:
    return text + bytes(8 - len(text) % 8)


ROUND_END = record(68)


class Event(NamedTuple):
    """Makes the records of one event."""

    fields: int = USUAL
    id: int = 1
    name: str = "cycles:u"
    branch_type: int = ANY_BRANCH | HAS_INDEX

    def attributes(self) -> bytes:
        flags = 1 << 18 | 1 << 5  # trailers, and no kernel
        start = struct.pack("<II16xQQQ24xQ", 0, _ATTRIBUTES_SIZE, self.fields, _READ_FORMAT, flags, self.branch_type)
        return start.ljust(_ATTRIBUTES_SIZE, b"\0")

    def record(self) -> bytes:
        return record(64, self.attributes() + words(self.id))

    def sample(self, pid: int, address: int, stack: Sequence[tuple[int, int, int]] = (), time: int = 0) -> bytes:
        index = words(0) if self.branch_type & HAS_INDEX else b""
        parts = {
            IDENTIFIER: words(self.id),
            IP: words(address),
            TID: struct.pack("<II", pid, pid + 1000),
            TIME: words(time),
            ADDRESS: words(0xDA7A),
            ID: words(self.id),
            STREAM: words(99),
            CPU: words(3),
            PERIOD: words(1000),
            READ: words(2, 5, 5, 100, 1, 0, 200, 2, 0),
            CHAIN: words(2, address, 0xCA11),
            RAW: struct.pack("<I12s", 12, b"raw"),
            STACK: words(len(stack)) + index + b"".join(words(*branch) for branch in stack),
        }
        return record(9, self._chosen(parts), _USER)

    def mmap(
        self,
        pid: int,
        start: int,
        size: int,
        path: bytes,
        offset: int = 0,
        inode: tuple[int, int] | None = (1, 1),
        build_id: bytes = b"",
        time: int = 0,
        misc: int = _USER,
    ) -> bytes:
        """`inode` has its generation. Without one, the record is the older MMAP."""
        place = struct.pack("<IIQQQ", pid, pid, start, size, offset)
        if inode is None:
            return self._other(1, place + _padded(path), pid, time, misc)
        identity = struct.pack("<B3x20s", len(build_id), build_id) if build_id else words(8, *inode)
        body = place + identity + struct.pack("<II", 5, 2) + _padded(path)
        return self._other(10, body, pid, time, misc | bool(build_id) << 14)

    def fork(self, pid: int, parent: int, time: int = 0) -> bytes:
        """It starts a thread if both are the same."""
        return self._other(7, struct.pack("<IIIIQ", pid, parent, pid + (pid == parent), parent, time), pid, time)

    def exit(self, pid: int, time: int = 0) -> bytes:
        return self._other(4, struct.pack("<IIIIQ", pid, 1, pid, 1, time), pid, time)

    def exec(self, pid: int, time: int = 0, only_renames: bool = False) -> bytes:
        return self._other(3, struct.pack("<II8s", pid, pid, b"app"), pid, time, 0 if only_renames else 1 << 13)

    def _other(self, kind: int, body: bytes, pid: int, time: int, misc: int = 0) -> bytes:
        trailer = {TID: pid | pid << 32, TIME: time, ID: self.id, STREAM: 99, CPU: 3, IDENTIFIER: self.id}
        return record(kind, body + self._chosen({field: words(value) for field, value in trailer.items()}), misc)

    def _chosen(self, parts: Mapping[int, bytes]) -> bytes:
        return b"".join(part for field, part in parts.items() if self.fields & field)


def build_id_record(path: bytes, build_id: bytes) -> bytes:
    return record(67, struct.pack("<i20sB3x", -1, build_id, len(build_id)) + _padded(path), 1 << 15 | _USER)


def _names(events: Sequence[Event]) -> bytes:
    entries = (each.attributes() + struct.pack("<II64sQ", 1, 64, each.name.encode(), each.id) for each in events)
    return struct.pack("<II", len(events), _ATTRIBUTES_SIZE) + b"".join(entries)


def as_pipe(events: Sequence[Event], records: Iterable[bytes]) -> bytes:
    described = b"".join(each.record() for each in events) + record(80, words(12) + _names(events))
    return b"PERFILE2" + words(16) + described + b"".join(records)


def as_file(
    events: Sequence[Event],
    records: Iterable[bytes],
    build_ids: Iterable[tuple[bytes, bytes]] = (),
    killed: bool = False,
    more_features: Mapping[int, bytes] | None = None,
) -> bytes:
    """`build_ids` has paths and their ids."""
    ids = words(*(each.id for each in events))
    table = b"".join(each.attributes() + words(_HEADER_SIZE + 8 * at, 8) for at, each in enumerate(events))
    data, data_start = b"".join(records), _HEADER_SIZE + len(ids) + len(table)
    listed = b"".join(build_id_record(*each) for each in build_ids)
    features = dict(sorted({2: listed, 6: b"other", 12: _names(events), **(more_features or {})}.items()))
    places = (_HEADER_SIZE + len(ids), len(table), data_start, 0 if killed else len(data), 0, 0)
    header = b"PERFILE2" + words(_HEADER_SIZE, _ATTRIBUTES_SIZE + 16, *places, sum(1 << n for n in features), 0, 0, 0)
    at, sections = data_start + len(data) + 16 * len(features), b""
    for content in features.values():
        sections += words(at, len(content))
        at += len(content)
    return header + ids + table + data + (b"" if killed else sections + b"".join(features.values()))
