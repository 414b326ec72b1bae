"""Reads perf.data, as a file or in pipe mode, in one pass from its start to its end."""

import struct
from collections.abc import Callable, Iterator

from boltprof._native._core import Damaged, RecordingScanner
from boltprof._support import limits
from boltprof.diagnostics import Diagnostic, located
from boltprof.errors import StreamError
from boltprof.files.compression import EndlessZstd
from boltprof.files.lines import CHUNK_SIZE
from boltprof.perf_io.features import BUILD_IDS, EVENT_NAMES, FOLDER, Features
from boltprof.perf_io.modules import Sums
from boltprof.perf_io.recording import Recording

_PIPE_HEADER_SIZE = 16
_HEADER = struct.Struct("<16xQQQQQ16x32s")
_SECTION = struct.Struct("<QQ")
# The records that the scanner leaves to us.
_ATTRIBUTES, _BUILD_ID, _TRACE_INFO, _TRACE_DATA, _EVENT_UPDATE, _FEATURE = 64, 67, 70, 71, 78, 80
_COMPRESSED, _COMPRESSED2 = 81, 83
_TRACERS = {1: ("Intel PT", "i100usl"), 2: ("Intel BTS", "b"), 3: ("Arm CoreSight", "i100000il"), 4: ("Arm SPE", "bl")}
_AGAIN = "copy or record it again"
_AS_TEXT = "give the output of 'perf script --show-mmap-events --show-task-events -F pid,event,ip,brstack' instead"
_AS_TEXT += " (without brstack for plain samples)"


def read_perf_data(name: str, read: Callable[[int], bytes]) -> Recording:
    reader = _Reader(_Forward(read))
    try:
        return reader.read(name)
    except Damaged as damage:
        raise _damaged(damage.args[0]) from None
    except struct.error:
        raise _damaged("its list of events or of build ids ends early") from None


def _damaged(cause: str) -> StreamError:
    return StreamError(f"the recording is damaged: {cause}", _AGAIN)


class _Forward:
    """Parts of a stream, in the order in which they lie."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read, self._held, self.position = read, memoryview(b""), 0

    def pieces(self, end: int | None) -> Iterator[memoryview]:
        while end is None or self.position < end:
            self._held = self._held or memoryview(self._read(CHUNK_SIZE))
            if not self._held:
                if end is None:
                    return
                cause = f"the recording is cut short: it has {self.position:,} bytes, and should have {end:,} or more"
                raise StreamError(cause, _AGAIN)
            piece = self._held[: None if end is None else end - self.position]
            self._held = self._held[len(piece) :]
            self.position += len(piece)
            yield piece

    def take(self, start: int, size: int) -> bytes:
        if start < self.position:
            raise _damaged("its parts overlap")
        if size > limits.MAX_ENTRY_SIZE:
            raise _damaged(f"a table in it is larger than the limit of {limits.in_units(limits.MAX_ENTRY_SIZE)}")
        self.skip_to(start)
        return b"".join(self.pieces(start + size))

    def skip_to(self, position: int) -> None:
        for _ in self.pieces(position):
            pass


class _Reader:
    def __init__(self, stream: _Forward) -> None:
        self._stream = stream
        self._scanner, self._features = RecordingScanner(), Features()
        self._zstd: EndlessZstd | None = None
        self._data_start = _PIPE_HEADER_SIZE

    def read(self, name: str) -> Recording:
        start = self._stream.take(0, _PIPE_HEADER_SIZE)
        magic, header_size = struct.unpack("<8sQ", start)
        if magic != b"PERFILE2":
            raise StreamError("this recording is from a big-endian machine, which is not supported", _AS_TEXT)
        is_pipe = header_size == _PIPE_HEADER_SIZE
        data_end, features = (None, 0) if is_pipe else self._read_header(start, header_size)
        for piece in self._stream.pieces(data_end):
            self._scan(piece)
        sampled, is_cut, late = self._scanner.end_records()
        warnings: list[Diagnostic] = []
        if data_end is not None:
            if is_cut:
                raise _damaged("its last record runs past the end of the data")
            self._read_features(data_end, features)
        elif is_cut or not is_pipe:
            text = "perf did not finish this recording, and may have been killed; its whole samples are read"
            warnings.append(located("recording-cut-short", name, text))
        if late:
            text = (
                f"{late:,} of the mappings, forks and execs came too far out of order, so that some samples may be "
                "misplaced; sort the recording with 'perf inject -b -i FILE -o sorted.data'"
            )
            warnings.append(located("recording-out-of-order", name, text))
        events = (event for event, has_samples in zip(self._features.event_names, sampled, strict=True) if has_samples)
        return Sums(self._scanner, self._features.build_ids).recording(name, events, warnings)

    def _read_header(self, head: bytes, header_size: int) -> tuple[int | None, int]:
        """Reads all before the data. Returns the data's end, if perf came to note it, and the features' bits."""
        if header_size < _HEADER.size:
            raise _damaged(f"its header claims {header_size} bytes")
        head += self._stream.take(len(head), _HEADER.size - len(head))
        entry_size, events_start, events_size, self._data_start, data_size, bits = _HEADER.unpack(head)
        features = int.from_bytes(bits, "little")
        if features >> FOLDER & 1:
            raise _is_of_a_folder()
        if data_size and events_start >= self._data_start + data_size:
            advice = "have perf write it in pipe mode: perf inject -i FILE -o - > piped.data"
            raise StreamError("this recording describes its events only after their samples", advice)
        if entry_size <= _SECTION.size or events_size % entry_size or events_start + events_size > self._data_start:
            raise _damaged("its table of events does not fit its header")
        head += self._stream.take(len(head), max(events_start + events_size - len(head), 0))
        head += self._stream.take(len(head), max(self._data_start - len(head), 0))
        for start in range(events_start, events_start + events_size, entry_size):
            end = start + entry_size - _SECTION.size
            ids_start, ids_size = _SECTION.unpack_from(head, end)
            if ids_size and ids_start + ids_size > len(head):
                raise _damaged("an event's ids lie outside its header")
            attributes, ids = head[start:end], head[ids_start : ids_start + ids_size]
            self._scanner.add_event(attributes, ids)
            self._features.add_event(attributes, ids)
        return self._data_start + data_size if data_size else None, features

    def _read_features(self, start: int, bits: int) -> None:
        present = [feature for feature in range(bits.bit_length()) if bits >> feature & 1]
        table = _SECTION.iter_unpack(self._stream.take(start, len(present) * _SECTION.size))
        for (offset, size), feature in sorted(zip(table, present, strict=True)):
            if size and feature in (BUILD_IDS, EVENT_NAMES):
                self._features.add(feature, self._stream.take(offset, size))
            elif size:
                self._stream.skip_to(offset + size)  # which shows a copy that lacks its end

    def _scan(self, data: memoryview, is_inner: bool = False) -> None:
        while data:
            try:
                consumed, record = self._scanner.scan_records(data, is_inner)
            except Damaged as damage:
                cause, offset = damage.args
                place = "in its compressed records" if is_inner else f"at byte {self._data_start + offset:,}"
                raise _damaged(f"{cause}, {place}") from None
            data = data[consumed:]
            if record:
                self._handle(record, is_inner)

    def _handle(self, record: bytes, is_inner: bool) -> None:
        kind, body = int.from_bytes(record[:4], "little"), record[8:]
        if kind in (_COMPRESSED, _COMPRESSED2):
            if is_inner:
                raise _damaged("a compressed record holds another")
            self._zstd = self._zstd or EndlessZstd()
            for chunk in self._zstd.expand(body if kind == _COMPRESSED else _sized(body)):
                self._scan(memoryview(chunk), is_inner=True)
        elif kind == _ATTRIBUTES:
            self._features.add_event(body, body[int.from_bytes(body[4:8], "little") :])
        elif kind == _BUILD_ID:
            self._features.add(BUILD_IDS, record)
        elif kind == _FEATURE:
            self._features.add(int.from_bytes(body[:8], "little"), body[8:])
        elif kind == _EVENT_UPDATE:
            self._features.update_event(body)
        else:
            tracer = int.from_bytes(body[:4], "little") if kind == _TRACE_INFO else 0
            what, options = _TRACERS.get(tracer, ("AUX area", "i100usl"))
            advice = f"turn it into samples first: perf inject --itrace={options} --strip -i FILE -o samples.data"
            raise StreamError(f"this recording holds a hardware trace ({what}), not samples", advice)


def _sized(body: bytes) -> bytes:
    size = int.from_bytes(body[:8], "little")
    if 8 + size > len(body):
        raise _damaged("a compressed record is shorter than it claims")
    return body[8 : 8 + size]


def _is_of_a_folder() -> StreamError:
    cause = "this is part of a folder from 'perf record --threads', whose samples lie in other files"
    return StreamError(cause, f"record without --threads, or {_AS_TEXT}")
