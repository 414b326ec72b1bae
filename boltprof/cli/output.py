"""Everything that the command prints: results on standard output, notes on standard error."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, TextIO

from boltprof.errors import BoltprofError
from boltprof.reports.wording import printable

if TYPE_CHECKING:
    from boltprof.reports.text import Line

# Wide enough for most demangled names, and still a line in a log.
_PIPE_WIDTH = 160


def is_terminal(stream: TextIO | None) -> bool:
    """Python sets a standard stream to None when the command is started with it closed."""
    return stream is not None and stream.isatty()


def width() -> int:
    """The columns that a line of a report may take."""
    if not is_terminal(sys.stdout):
        return _PIPE_WIDTH
    import shutil

    return shutil.get_terminal_size().columns


def show(lines: Sequence[Line]) -> None:
    """Print a report: in colour on a terminal, plain anywhere else."""
    if not is_terminal(sys.stdout):
        from boltprof.reports.text import plain

        write([plain(lines)])
        return

    from rich.console import Console
    from rich.text import Text

    console = Console(soft_wrap=True)
    with console.capture() as styled:
        for line in lines:
            console.print(Text.assemble(*line))
    write([styled.get()])


def write(pieces: Iterable[str]) -> None:
    """Print a result. A reader that has had enough, such as `head`, is no error: the exit status stays the gate's."""
    if sys.stdout is None:
        return
    try:
        with _buffered(sys.stdout) as stream:
            stream.writelines(pieces)
            stream.flush()
    except BrokenPipeError:
        _discard(sys.stdout)
    except OSError as error:
        _discard(sys.stdout)
        raise BoltprofError(f"cannot write to standard output: {error.strerror}") from error


def note(message: str) -> None:
    """Print a warning or an error."""
    if sys.stderr is None:
        return
    try:
        print(f"boltprof: {printable(message)}", file=sys.stderr, flush=True)
    except OSError:
        _discard(sys.stderr)


def finish() -> None:
    """Flush what argparse printed, so that a closed pipe is not found, noisily, at the interpreter's exit."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            _discard(stream)


def _buffered(stream: TextIO) -> AbstractContextManager[TextIO]:
    """Under PYTHONUNBUFFERED, Python drops the rest of a write that a full disk cut short, and raises nothing."""
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")
        if isinstance(stream.buffer, io.FileIO):
            return open(stream.fileno(), "w", encoding=stream.encoding, errors=stream.errors, closefd=False)
    return nullcontext(stream)


def _discard(stream: TextIO) -> None:
    """Send the rest of a stream nowhere, including what is still in its buffer."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, stream.fileno())
    os.close(nowhere)


def warn(found: Iterable[str]) -> None:
    for warning in found:
        note(f"warning: {warning}")
