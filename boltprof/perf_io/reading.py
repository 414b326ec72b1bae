"""Gives a recording the reader of its kind."""

from boltprof.errors import InputError, StreamError
from boltprof.files.sources import Source
from boltprof.perf_io.perf_data import read_perf_data
from boltprof.perf_io.recording import Recording
from boltprof.perf_io.text import read_pre_aggregated, read_script

_READERS = {"perf.data": read_perf_data, "perf script": read_script, "pre-aggregated": read_pre_aggregated}


def read_recording(name: str, source: Source) -> Recording:
    """Reads a source that was opened with `takes_recordings`, and has a `recording_kind`. Raises InputError."""
    assert source.recording_kind
    try:
        try:
            recording = _READERS[source.recording_kind](name, source.read)
        except StreamError:
            source.verify()  # corrupt compressed data yields wrong bytes before it fails, and is the better complaint
            raise
        source.verify()
        return recording
    except StreamError as error:
        raise InputError(name, error.cause, error.advice, error.line) from error.__cause__
