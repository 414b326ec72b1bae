"""Reads the recordings that are text: the output of `perf script`, and BOLT's pre-aggregated format."""

from collections.abc import Callable

from boltprof._native._core import Damaged, RecordingScanner
from boltprof._support.plurals import counted
from boltprof.diagnostics import located
from boltprof.errors import StreamError
from boltprof.files.lines import LineWindow
from boltprof.perf_io.modules import Sums
from boltprof.perf_io.recording import Recording

_SCRIPT = (
    "give perf.data itself, or the output of 'perf script -G --show-mmap-events --show-task-events -F pid,event,ip', "
    "with ',brstack' added for branches"
)


def read_script(name: str, read: Callable[[int], bytes]) -> Recording:
    scanner, window = RecordingScanner(), LineWindow(read)
    _scan(scanner, window, True, _SCRIPT)
    scanner.scan_lines(b"\n", window.line, True)  # ends the last sample
    events, has_mappings, bare, unnamed = scanner.end_lines()
    sums = Sums(scanner, {})
    warnings = []
    if window.lacks_final_newline:
        text = "the last line has no end, so perf may have been killed; the lines before it are read"
        warnings.append(located("recording-cut-short", name, text, window.line))
    if 0 < bare == sums.totals.samples:
        raise StreamError("the samples have neither addresses nor branches", _SCRIPT)
    gaps = []
    if not has_mappings and sums.totals.strangers and not sums.modules:
        raise StreamError("the text does not say where the files were mapped", _SCRIPT)
    if not has_mappings and (sums.totals.strangers or not all(module.in_file_offsets for module in sums.modules)):
        gaps.append("the text does not say where the files were mapped, so only fixed addresses are placed")
    elif sums.totals.strangers:
        gaps.append(f"the text has no mappings for the process or thread of {counted(sums.totals.strangers, 'sample')}")
    if unnamed:
        gaps.append(f"inlined frames hide the file of {counted(unnamed, 'sample')}")
    warnings += (located("script-incomplete", name, f"{gap}; {_SCRIPT}") for gap in gaps)
    return sums.recording(name, _names(events), warnings)


def read_pre_aggregated(name: str, read: Callable[[int], bytes]) -> Recording:
    scanner, window = RecordingScanner(), LineWindow(read)
    _scan(scanner, window, False, "correct the line, or write the file again")
    events, *_ = scanner.end_lines()
    text = "the last line has no end, so its count may be cut short"
    warnings = [located("maybe-cut-short", name, text, window.line - 1)] if window.lacks_final_newline else []
    return Sums(scanner, {}).recording(name, _names(events), warnings)._replace(is_aggregated=True)


def _scan(scanner: RecordingScanner, window: LineWindow, is_script: bool, advice: str) -> None:
    while window.extend():
        end = window.end
        if is_script and window.lacks_final_newline:  # an address that is cut short would still be read as one
            end = window.buffer.rfind(b"\n", 0, end - 1) + 1
        with memoryview(window.buffer) as view:
            try:
                window.line = scanner.scan_lines(view[:end], window.line, is_script)
            except Damaged as damage:
                cause, line = damage.args
                raise StreamError(cause, advice, line) from None
        window.start = window.end


def _names(events: bytes) -> list[str]:
    return events.decode(errors="replace").split("\n")[:-1]
