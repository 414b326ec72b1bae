import gzip
import re

import pytest

from boltprof.errors import InputError
from boltprof.files.signatures import recording_kind
from boltprof.perf_io.recording import FROM_OUTSIDE, FROM_RETURN, NO_BRANCH, NO_END, OUTSIDE
from tests.perf_io.reading import codes, read, samples, samples_by_path, traces

PATH = b"/my dir/app"
MAPPING = "  a  7  1.000000: PERF_RECORD_MMAP2 7/7: [0x550000001000(0x2000) @ 0x1000 fe:00 12 34]: r-xp /my dir/app\n"
AT = f"{0x5500_0000_1010:17x}"
BRANCHES = " 0x550000001030/0x7f0000000010/M/-/-/0/  0x550000001010/0x550000001020/P/-/-/3/COND/- "
TRACES = {(0x1030, OUTSIDE, NO_END, 0): (1, 1), (0x1010, 0x1020, 0x1030, 0): (1, 0)}
AGGREGATED = "T 10 20 30 4\nB 10 20 2 1\n"


@pytest.mark.parametrize(
    "line",
    [
        f"             app     7  2.000001:     250000 cycles:u: {AT} f(int, char)+0x1 (/my dir/app)",
        f"       my app: 2     7 [003]  2.000000001: cycles:u: {AT}",
        f"    tmux: server     7 cycles:u: {AT}",
        f"       my app: 2     7 cycles:u: {AT}",
        f"        worker 9     7/8           250000 cycles:u: {AT} add",
        f"              dd     7 {AT} add",
        f"    7 cycles:u: {AT}",
        f"    7/8           250000                0{AT}",
        f"    7 {AT}",
        "7 cycles:u: 550000001010",
        "app  7  2.000001: 1 cycles:u: \n\t  1010 f+0x1 (/my dir/app)\n\t  2000 main (/my dir/app)\n",
        "app  7  2.000001: 1 cycles:u: \n\t  1010 g+0x1 (inlined)\n\t  1010 f<void (int)>+0x1 (/my dir/app)\n",
    ],
)
def test_a_plain_sample_with_any_fields(line):
    recording = read(MAPPING + line + "\n")
    assert samples_by_path(recording) == {PATH: {0x1010: 1}}
    assert recording[2:8] == (("cycles:u",) * ("cycles" in line), False, 1, 0, 0, ())


@pytest.mark.parametrize(
    "line",
    [
        f"    7 {BRANCHES}",
        f"    7 cycles: {AT} f+0x1 (/my dir/app){BRANCHES}",
        "    7 " + BRANCHES.replace("0/0x", "0(/a b (deleted))/0x").replace("0/P", "0(/my dir/app)/P"),
        f"app  7  2.000001: cycles: \n\t  1010 f (/my dir/app)\n{BRANCHES}\n",
    ],
)
def test_a_stack_with_any_fields(line):
    recording = read(MAPPING + line + "\n")
    assert (traces(recording.modules[0]), recording.sample_count, recording.has_stacks) == (TRACES, 1, True)


def test_tasks_are_followed_by_their_threads():
    lines = [
        "PERF_RECORD_FORK(7:8):(7:7)",
        f"    8 {AT}",
        "PERF_RECORD_FORK(9:9):(7:8)",
        "PERF_RECORD_COMM: a:b:9/9",
        f"    9 {AT}",
        "PERF_RECORD_COMM exec: other:9/9",
        f"    9 {AT}",
        "PERF_RECORD_MMAP2 9/9: [0x550000001000(0x1000) @ 0 <abcd>]: r-xp /other",
        "PERF_RECORD_MMAP2 9/9: [0x550000001000(0x1000) @ 0 00:00 0 0]: rw-p /data",
        "PERF_RECORD_MMAP -1/0: [0xffffffff81000000(0x1000) @ 0xffffffff81000000]: x [kernel.kallsyms]_text",
        f"    9 {AT}",
        "    9  ffffffff81000010",
        "PERF_RECORD_EXIT(9:9):(7:7)",
        "PERF_RECORD_LOST lost 5",
    ]
    recording = read(MAPPING + "\n".join(lines) + "\n")
    assert samples_by_path(recording) == {PATH: {0x1010: 2}, b"/other": {0x10: 1}}
    assert [module.build_id for module in recording.modules] == [None, "abcd"]
    assert (recording.kernel_count, recording.unmapped_count, codes(recording)) == (1, 1, ["samples-lost"])


def test_without_mappings_only_fixed_addresses_are_placed():
    lines = (f"    7 cycles: {0x401000:16x} f (/a)", f"    8 cycles: {0x401000:16x} f (/b)", f"    7 cycles: {AT}")
    recording = read("\n".join(lines) + "\n")
    assert samples_by_path(recording) == {b"/a": {0x401000: 1}, b"/b": {0x401000: 1}}
    assert not any(module.in_file_offsets for module in recording.modules)
    assert (recording.unmapped_count, codes(recording)) == (1, ["script-incomplete"])
    (nameless,) = read(" 0x401030/0x401040/P/-/-/0/\n").modules
    assert (nameless.path, traces(nameless)) == (b"", {(0x401030, 0x401040, NO_END, 0): (1, 0)})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"    8 {AT}\n", "no mappings for the process or thread of 1 sample; .*--show-task-events"),
        ("    7 \n\t 1010 g (inlined)\n\t 1020 f (/my dir/app)\n", "inlined frames hide the file of 1 sample"),
        (f"    7 {AT[:-1]}", "in:3: the last line has no end"),
    ],
)
def test_what_cannot_be_placed_is_reported(line, message):
    recording = read(f"{MAPPING}    7 {AT}\n{line}")
    assert samples_by_path(recording) == {PATH: {0x1010: 1}}
    (warning,) = recording.diagnostics
    assert re.search(message, warning)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"    7 cycles: {AT}\n", "in: the text does not say where the files were mapped; .*--show-mmap-events"),
        ("app 7 2.000000: cycles:\n", "neither addresses nor branches"),
        (f"{MAPPING}    7 cycles:\n", "neither addresses nor branches"),
        (f"{MAPPING}{BRANCHES}\n", "in:2: the samples do not name their process"),
        (f"{MAPPING}    7 \n\t 1010\n", "in:3: the frames .* do not name their files; .*perf script -G"),
        (f"{MAPPING}    7 f+0x1/g+0x0/P/-/-/0/\n", "in:2: .*brstacksym"),
        ("    7 0x10(/a)/0x20(/b)/P/-/-/0/\n", "in:1: .*brstackoff"),
        (f"{MAPPING}    7 0x10/0x20/P/-/-/0/ 0x10/0x\n", "in:2: a branch is not of the form"),
        (f"{MAPPING}    7 0x10/0x20/P/-/-/0/ x10/0x20/P/-/-/0/\n", "in:2: a branch is not of the form"),
        (MAPPING.replace(" @", ""), "in:1: a PERF_RECORD line is damaged"),
        (f"{MAPPING}something else\n", "in:2: this line is neither"),
        (f"{AGGREGATED}Q 1 2\n", "in:3: the line starts with none of"),
        (f"{AGGREGATED}T 1 2 g 4\n", "in:3: an address is"),
        (f"{AGGREGATED}S 10000000000000000 4\n", "in:3: an address is"),
        (f"{AGGREGATED}B 1 2 3\n", "in:3: a count is"),
        (f"{AGGREGATED}S 1 -2\n", "in:3: a count is"),
        (f"{AGGREGATED}F 1 2 3 4\n", "in:3: the record has too many fields"),
        (f"{AGGREGATED}S app:1 2\n", "in:3: .*neither a build id nor X"),
        (f"{AGGREGATED}S 1 {2**63 - 1}\n", "in:3: the counts add up"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_each_pre_aggregated_record():
    text = "T 1 2 3 4\nT 1 2 3 1 1\nR 1 2 ffffffffffffffff 5\nB X:1 0x2 6 2\nF 2 3 7\nf 2 3 0\nr 2 3 9\nT -1 2 3 1\n"
    (module,) = read(text).modules
    assert module[:3] == (b"", None, False)
    assert traces(module) == {
        (1, 2, 3, 0): (5, 1),
        (1, 2, NO_END, FROM_RETURN): (5, 0),
        (OUTSIDE, 2, NO_END, 0): (6, 2),
        (NO_BRANCH, 2, 3, 0): (8, 0),
        (NO_BRANCH, 2, 3, FROM_OUTSIDE): (0, 0),
        (NO_BRANCH, 2, 3, FROM_OUTSIDE | FROM_RETURN): (9, 0),
    }


def test_build_ids_keep_pre_aggregated_addresses_apart():
    recording = read("E cycles\nS 10 2\nS ABcd:10 3\nE other\nS X:10 4\nS 10 1\n")
    assert {each.build_id: samples(each) for each in recording.modules} == {None: {0x10: 3}, "abcd": {0x10: 3}}
    assert recording[2:8] == (("cycles", "other"), False, 10, 0, 4, ())


@pytest.mark.parametrize("text", [AGGREGATED, f"{MAPPING}    7 {BRANCHES}\n"])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: "# note\n\n" + text.replace("\n", " \n\n"),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_text_as_users_save_it(text, save):
    assert read(save(text)) == read(text)


def test_pre_aggregated_text_without_its_last_line_end():
    recording = read(AGGREGATED[:-1])
    assert (recording.modules, codes(recording)) == (read(AGGREGATED).modules, ["maybe-cut-short"])


def test_no_profile_is_taken_for_a_recording(fixtures):
    profiles = [*fixtures.rglob("*.fdata"), *fixtures.rglob("*.yaml")]
    assert {recording_kind(b"\n" + path.read_bytes()[:4095]) for path in profiles} == {None}
