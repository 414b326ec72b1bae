import gzip
import lzma
import random
import struct
import sys

import pytest

from boltprof import load_profile
from boltprof._support import limits
from boltprof.errors import InputError
from boltprof.perf_io.recording import AMONG_NEWEST, ENDS_AMONG_NEWEST, NO_END, OUTSIDE
from tests.perf_io.reading import codes, read, samples, samples_by_path, traces
from tools import perf_file
from tools.perf_file import ROUND_END, USUAL, Event, as_file, as_pipe, record, words

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

E = Event()
APP, LIB, KERNEL = 0x5500_0000, 0x7F00_0000, 0xFFFF_FFFF_8100_0000
STACK = [(APP + 0x30, LIB + 0x10, 1), (APP + 0x10, APP + 0x20, 2)]


def story(event=E):
    return [
        event.mmap(7, APP, 0x1000, b"/app", offset=0x1000),
        event.mmap(7, LIB, 0x1000, b"/lib.so", inode=None),
        *[event.sample(7, LIB + 0x14, STACK, time=time) for time in (1, 2, 3)],
    ]


def test_branches_become_offsets_in_each_file_that_they_touch():
    recording = read(as_file([E], story(), [(b"/app", b"\xab" * 8)]))
    app, lib = recording.modules
    assert (app[:3], lib[:3]) == ((b"/app", "ab" * 8, True), (b"/lib.so", None, True))
    assert traces(app) == {(0x1030, OUTSIDE, NO_END, 0): (3, 3), (0x1010, 0x1020, 0x1030, 0): (3, 0)}
    assert traces(lib) == {(OUTSIDE, 0x10, NO_END, 0): (3, 3)}
    assert (app.sample_count, lib.sample_count, samples(lib)) == (0, 3, {0x14: 3})
    assert recording[2:8] == (("cycles:u",), True, 3, 0, 0, ())


def compressed(records, kind, piece=37):
    packer = zstd.ZstdCompressor()
    stream = packer.compress(b"".join(records), packer.FLUSH_BLOCK)
    pieces = [stream[at : at + piece] for at in range(0, len(stream), piece)]
    return [record(kind, each if kind == 81 else words(len(each)) + each + bytes(-len(each) % 8)) for each in pieces]


EVERY = Event(perf_file.EVERY_FIELD)
FORMS = {
    "pipe": lambda: as_pipe([E], story()),
    "tracing data": lambda: as_pipe([E], [record(66, words(16)) + b"\xff" * 16, *story()]),
    "unknown record": lambda: as_file([E], [record(99, words(1)), *story()]),
    "every field": lambda: as_file([EVERY], story(EVERY)),
    "no index": lambda: as_file([event := Event(branch_type=perf_file.ANY_BRANCH)], story(event)),
    "no time": lambda: as_file([event := Event(USUAL & ~perf_file.TIME)], story(event)),
    "type 81": lambda: as_file([E], compressed(story(), 81)),
    "type 83": lambda: as_pipe([E], compressed(story(), 83)),
    "gzip": lambda: gzip.compress(as_file([E], story())),
    "xz": lambda: lzma.compress(as_file([E], story())),
    "zstd": lambda: zstd.compress(as_pipe([E], story())),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same(form):
    assert read(FORMS[form]()) == read(as_file([E], story()))


@pytest.mark.parametrize("pack", [bytes, lambda data: gzip.compress(data, 0)])
def test_the_limit_on_a_profiles_size_does_not_apply(monkeypatch, pack):
    monkeypatch.setattr(limits, "MAX_SIZE", 1 << 20)
    assert read(pack(as_file([E], story() * 5000))).sample_count == 15000


@pytest.mark.parametrize("write", [as_file, as_pipe])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (USUAL | perf_file.ID | perf_file.CPU, USUAL | perf_file.ID | perf_file.CPU | perf_file.CHAIN),
        (USUAL | perf_file.IDENTIFIER, perf_file.EVERY_FIELD),
    ],
)
def test_events_are_added_up_each_by_its_own_layout(write, first, second):
    events = [Event(first, 9, "cycles"), Event(second, 4, "branches"), Event(first, 5, "dummy")]
    recording = read(write(events, story(events[0]) + story(events[1])))
    assert recording.events == ("cycles", "branches")
    assert recording.modules == read(as_file([E], story() * 2)).modules
    with pytest.raises(InputError, match="a sample is of no known event"):
        read(write(events, story(Event(first, 77))))


def test_a_pipe_has_build_ids_and_names_as_records():
    records = [perf_file.build_id_record(b"/app", b"\x12\x34"), record(78, words(2, 1) + b"renamed\0"), *story()]
    recording = read(as_pipe([E], records))
    assert (recording.events, recording.modules[0].build_id) == (("renamed",), "1234")


def test_kernel_entries_are_removed_and_their_neighbours_joined():
    stack = [STACK[0], (KERNEL, APP + 0x24, 2), (APP + 0x24, KERNEL, 2), STACK[1]]
    recording = read(as_file([E], [*story()[:2], E.sample(7, KERNEL, stack), E.sample(7, 0x99), E.sample(8, APP)]))
    assert set(traces(recording.modules[0])) == {(0x1030, OUTSIDE, NO_END, 0), (0x1010, 0x1020, 0x1030, 0)}
    assert (recording.sample_count, recording.kernel_count, recording.unmapped_count) == (3, 1, 2)


def test_the_newest_are_marked_from_the_first_stack_of_32():
    def stack(size, start):
        return E.sample(7, APP, [(APP + start + at, APP, 2) for at in range(size)])

    (app,) = read(as_file([E], [story()[0], stack(33, 0), stack(32, 0x100), stack(4, 0x200)])).modules
    marks = [AMONG_NEWEST, AMONG_NEWEST | ENDS_AMONG_NEWEST, ENDS_AMONG_NEWEST]
    expected = {start + at: mark for start in (0x1100, 0x1200) for at, mark in enumerate(marks)}
    assert {source: flags for source, _, _, flags in traces(app) if flags} == expected
    assert (0x1020, 0x1000, 0x101F, 0) in traces(app)


def test_stacks_that_are_no_full_history_give_no_traces():
    calls, open_calls = Event(branch_type=perf_file.ANY_CALL), Event(branch_type=perf_file.CALL_STACK)
    assert list(read(as_file([calls], story(calls))).modules[0].traces.end) == [NO_END, NO_END]
    recording = read(as_file([open_calls], story(open_calls)))
    assert (recording.has_stacks, samples_by_path(recording)) == (False, {b"/lib.so": {0x14: 3}})


def test_more_distinct_branches_than_a_batch_holds():
    stacks = [[(APP + 20 * row + at, APP, 1) for at in range(20)] for row in range(2000)]
    records = [E.mmap(7, APP, 1 << 20, b"/app"), *[E.sample(7, APP, stack) for stack in stacks] * 3]
    (app,) = read(as_file([E], records)).modules
    assert list(app.traces.source) == list(range(40000))
    assert set(app.traces.count) == set(app.traces.mispredicted) == {3}


def test_records_are_sorted_by_time_across_one_round():
    records = [
        *(E.mmap(7, APP, 0x1000, b"/old", time=1), E.sample(7, APP + 1, time=5), ROUND_END),
        *(E.mmap(7, APP, 0x1000, b"/new", time=4), E.exec(7, time=3), E.sample(7, APP + 2, time=2), ROUND_END),
    ]
    assert samples_by_path(read(as_file([E], records))) == {b"/old": {2: 1}, b"/new": {1: 1}}


def test_a_mapping_that_is_too_late_to_sort_is_reported():
    many = [E.sample(7, APP, STACK * 100, time=10 + time) for time in range(1000)]
    late = E.mmap(7, APP, 0x1000, b"/app", time=1)
    assert codes(read(as_file([E], [*many, late]))) == ["recording-out-of-order"]
    assert read(as_file([E], [ROUND_END, *many, late])).unmapped_count == 0


def test_lost_samples_are_reported_once():
    (warning,) = read(as_file([E], [*story(), record(2, words(1, 40)), record(13, words(40))])).diagnostics
    assert (warning.code, warning.text[:13]) == ("samples-lost", "perf lost 40 ")


@pytest.mark.parametrize("cut", [0, 1, 50, 100])
def test_a_killed_perf_leaves_its_whole_samples(cut):
    for content in (as_file([E], story(), killed=True), as_pipe([E], story()))[: 2 if cut else 1]:
        recording = read(content[: len(content) - cut])
        assert (recording.sample_count, recording.events) == (3 - -(-cut // len(story()[2])), ("cycles:u",))
        assert codes(recording) == ["recording-cut-short"]


def test_a_copy_that_is_cut_anywhere_is_refused():
    content = as_file([E], story(), more_features={30: b"last"})
    for size in range(8, len(content), 5):
        with pytest.raises(InputError, match="cut short"):
            read(content[:size])
    with pytest.raises(InputError, match="cut short"):
        read(content[:-1])


def with_events_last(content):
    start, size = struct.unpack_from("<QQ", content, 24)
    return content[:24] + words(len(content)) + content[32:] + content[start : start + size]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"2ELIFREP" + struct.pack(">Q", 104) + bytes(200), "big-endian.*perf script"),
        (as_file([E], [], more_features={24: words(1)}), "--threads"),
        (with_events_last(as_file([E], story())), "events only after their samples.*perf inject"),
        (as_file([E], [record(70, words(1))]), r"Intel PT.*perf inject --itrace=i100usl --strip"),
        (as_pipe([E], [record(70, words(4))]), r"Arm SPE.*perf inject --itrace=bl"),
        (as_pipe([E], [record(71, bytes(40))]), "hardware trace"),
        (as_file([E], [ROUND_END, bytes(16)]), "shorter than its header, at byte 264"),
        (as_file([E], [record(9, words(1, 2, 3, 4))]), "too short for its fields"),
        (as_file([E], [record(9, words(1, 2, 3, 1 << 61, 0))]), "too short for its fields"),
        (as_file([E], [record(0x1234)]), "no known type"),
        (as_file([E], [story()[2][:-8]]), "runs past the end of the data"),
        (as_pipe([], story()), "before the description of any event"),
        (as_file([E], story(), more_features={2: bytes(40)}), "build ids"),
        (as_file([E], [record(81, b"no zstd at all")]), "zstd data is corrupt"),
        (as_file([E], [record(83, words(99))]), "shorter than it claims"),
        (as_file([E], compressed(compressed(story(), 81), 81)), "holds another"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_damage_far_into_a_compressed_copy_is_named():
    filler = [record(99, bytes(60000))] * 60
    with pytest.raises(InputError, match="no known type"):
        read(lzma.compress(as_file([E], [*filler, record(0x1234), *filler]), preset=0))


def test_a_folder_of_perfs_threads_is_named(tmp_path):
    (tmp_path / "data.0").touch()
    with pytest.raises(InputError, match="perf record --threads"):
        load_profile(tmp_path)


def test_a_bomb_in_compressed_records_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "RATIO_FREE_SIZE", 1 << 20)
    with pytest.raises(InputError, match="expand more than 1,000 times"):
        read(as_pipe([E], compressed([ROUND_END * 500_000], 81)))


@pytest.mark.parametrize("write", [as_file, as_pipe])
def test_random_damage_is_read_or_refused(write):
    chance, refused = random.Random(1), 0
    content = write([EVERY, EVERY._replace(id=2)], [perf_file.build_id_record(b"/app", b"id"), *story(EVERY)])
    for _ in range(1500):
        damaged = bytearray(content)
        for _ in range(3):
            damaged[chance.randrange(8, len(damaged))] = chance.choice((0, 1, 8, 64, 255))
        try:
            recording = read(bytes(damaged))
        except InputError:
            refused += 1
            continue
        placed = sum(module.sample_count for module in recording.modules)
        assert placed + recording.kernel_count + recording.unmapped_count == recording.sample_count
    assert 0 < refused < 1500
