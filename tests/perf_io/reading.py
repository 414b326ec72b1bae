"""Reads recordings from bytes, and shows them as plain values."""

import io

from boltprof.files.sources import Source
from boltprof.perf_io.reading import read_recording


def read(content):
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return read_recording("in", Source(stream, takes_recordings=True))


def samples(module):
    return dict(zip(*module.samples, strict=True))


def traces(module):
    """(source, target, end, flags): (count, mispredicted)"""
    return {row[:4]: row[4:] for row in zip(*module.traces, strict=True)}


def samples_by_path(recording):
    found = {module.path: samples(module) for module in recording.modules}
    assert len(found) == len(recording.modules)
    return found


def codes(recording):
    return [warning.code for warning in recording.diagnostics]
