"""Records a piece of work with memray, as a check on our own accounting."""

from __future__ import annotations

import errno
import gc
import os
import resource
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, TypeVar

from boltprof.errors import BoltprofError
from boltprof.files.writing import signals_held, whole_file

if TYPE_CHECKING:
    from memray import AllocationRecord

Result = TypeVar("Result")


class Snapshot(NamedTuple):
    """What memray saw allocated at one moment. The three do not overlap."""

    heap_bytes: int
    import_bytes: int  # allocated while a module was being imported
    mapped_bytes: int


class Recording(NamedTuple):
    path: str
    live: Snapshot  # when the work was done
    peak: Snapshot  # when the sum of the three was highest


def record(work: Callable[[], Result], path: str) -> tuple[Result, Recording]:
    """Run `work` under memray, and leave the capture at `path`. Its result is what counts as live."""
    try:
        import memray
    except ImportError as error:
        command = shlex.join([sys.executable, "-m", "pip", "install", "memray"])
        raise BoltprofError(f"recording needs memray, an optional extra; install it with: {command}") from error

    with whole_file(path) as destination, _scratch_file() as scratch:
        name = f"/dev/fd/{scratch.fileno()}"
        # An object taken from one of Python's free lists is no new allocation, and one put there is not freed. A full
        # collection empties those lists, so there is one at each end.
        gc.collect()
        with memray.Tracker(
            destination=memray.FileDestination(name, overwrite=True, compress_on_exit=False),
            native_traces=True,
            trace_python_allocators=True,  # or it sees whole arenas, and not the small objects in them
            file_format=memray.FileFormat.AGGREGATED_ALLOCATIONS,
        ):
            result = work()
            gc.collect()
        _check_not_cut_short(scratch)
        with memray.FileReader(name) as reader:
            live = _snapshot(reader.get_leaked_allocation_records())
            peak = _snapshot(reader.get_high_watermark_allocation_records())
        scratch.seek(0)
        shutil.copyfileobj(scratch, destination)
    return result, Recording(path, live, peak)


def _scratch_file() -> BinaryIO:
    """memray needs a file that it can map, and raises nothing when the disk fills. So it gets one in memory."""
    if hasattr(os, "memfd_create"):
        return open(os.memfd_create("memray"), "w+b")
    with signals_held():
        return tempfile.TemporaryFile()


def _check_not_cut_short(capture: BinaryIO) -> None:
    """`ulimit -f` binds a file in memory too. memray grows it by about a tenth at a time, and just stops if refused."""
    limit, _ = resource.getrlimit(resource.RLIMIT_FSIZE)
    if limit != resource.RLIM_INFINITY and os.fstat(capture.fileno()).st_size * 5 // 4 + 8192 > limit:
        raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))


def _snapshot(records: Iterable[AllocationRecord]) -> Snapshot:
    from memray import AllocatorType

    heap = imports = mapped = 0
    for allocation in records:
        if any(file.startswith("<frozen importlib") for _, file, _ in allocation.stack_trace()):
            imports += allocation.size
        elif allocation.allocator == AllocatorType.MMAP:
            mapped += allocation.size
        else:
            heap += allocation.size
    return Snapshot(heap, imports, mapped)
