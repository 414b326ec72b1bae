"""Which file, and which build of it, a sample belongs to."""

import pytest

from tests.perf_io.reading import codes, read, samples, samples_by_path
from tools.perf_file import Event, as_file

E = Event()
BASE = 0x40_0000
MAPPED = E.mmap(7, BASE, 0x3000, b"/app", offset=0x1000)


def placed(*records):
    recording = read(as_file([E], records))
    return samples_by_path(recording), recording.unmapped_count


def builds(records, build_ids=()):
    recording = read(as_file([E], records, build_ids))
    return [(module.path, module.build_id, samples(module)) for module in recording.modules], codes(recording)


def run(pid, path=b"/app", **mapping):
    return E.mmap(pid, BASE, 0x1000, path, **mapping) + E.sample(pid, BASE + pid, time=mapping.get("time", 0))


def test_a_child_has_its_parents_mappings_until_it_execs():
    child = E.sample(8, BASE + 8)
    records = (MAPPED, E.fork(8, 7), E.exec(8, only_renames=True), child, E.exec(8), child, E.sample(7, BASE))
    assert placed(*records) == ({b"/app": {0x1000: 1, 0x1008: 1}}, 1)


def test_runs_at_different_bases_add_up():
    again = (E.exec(7), E.mmap(7, 0x9000, 0x3000, b"/app", offset=0x1000), E.sample(7, 0x9004))
    assert placed(MAPPED, E.sample(7, BASE + 4), *again) == ({b"/app": {0x1004: 2}}, 0)


def test_a_pid_that_is_used_again_starts_afresh():
    assert placed(MAPPED, E.exit(7), E.sample(7, BASE), E.fork(7, 1), E.sample(7, BASE)) == ({b"/app": {0x1000: 1}}, 1)


@pytest.mark.parametrize(("path", "others", "unmapped"), [(b"/lib", {b"/lib": {0: 1}}, 0), (b"//anon", {}, 1)])
def test_a_mapping_replaces_only_what_it_covers(path, others, unmapped):
    each_page = [E.sample(7, BASE + at) for at in (0xFFF, 0x1000, 0x2000)]
    found = placed(MAPPED, *each_page, E.mmap(7, BASE + 0x1000, 0x1000, path), *each_page)
    assert found == ({b"/app": {0x1FFF: 2, 0x2000: 1, 0x3000: 2}, **others}, unmapped)


def test_data_and_huge_copies_of_code_replace_nothing():
    data, huge = E.mmap(7, BASE, 0x1000, b"/data", misc=1 << 13 | 2), E.mmap(7, BASE, 2 << 20, b"//anon")
    assert placed(MAPPED, data, huge, E.sample(7, BASE)) == ({b"/app": {0x1000: 1}}, 0)


def test_a_process_is_forgotten_long_after_its_last_thread_ends():
    others = [E.fork(pid, 7) + E.sample(pid, BASE) + E.exit(pid) for pid in range(100, 1500)]
    records = (MAPPED, E.fork(7, 7), E.exit(7), *others, E.sample(7, BASE + 1), E.sample(100, BASE + 2))
    assert placed(*records) == ({b"/app": {0x1000: 1400, 0x1001: 1}}, 1)


def test_builds_with_ids_in_their_mappings_stay_apart():
    records = [run(1, build_id=b"\x01"), run(2, build_id=b"\x02"), run(3, build_id=b"\x01")]
    assert builds(records) == ([(b"/app", "01", {1: 1, 3: 1}), (b"/app", "02", {2: 1})], [])


@pytest.mark.parametrize("later_inode", [(6, 1), (5, 2)])
def test_a_listed_id_is_that_of_the_last_file_at_its_path(later_inode):
    records = [run(2, inode=later_inode, time=2), run(1, inode=(5, 1), time=1), run(3, inode=(5, 1), time=3)]
    found = builds(records, [(b"/app", b"\x02")])
    assert found == ([(b"/app", "02", {2: 1}), (b"/app", None, {1: 1, 3: 1})], ["replaced-while-recording"])


def test_several_listed_ids_for_one_path_are_not_guessed_at():
    found, _ = builds([run(1, inode=(5, 1)), run(2, inode=(6, 1))], [(b"/app", b"\x01"), (b"/app", b"\x02")])
    assert found == [(b"/app", None, {1: 1}), (b"/app", None, {2: 1})]


def test_one_file_is_one_module_without_its_generation_and_once_deleted():
    records = [run(1, inode=(5, 0)), run(2, inode=(5, 9)), run(3, b"/app (deleted)", inode=(5, 9))]
    assert builds(records, [(b"/app", b"\x01")]) == ([(b"/app", "01", {1: 1, 2: 1, 3: 1})], [])


def test_a_deleted_file_does_not_get_its_successors_id():
    records = [run(1, inode=(6, 1)), run(2, b"/app (deleted)", inode=(5, 1))]
    assert builds(records, [(b"/app", b"\x01")])[0] == [(b"/app", "01", {1: 1}), (b"/app", None, {2: 1})]
