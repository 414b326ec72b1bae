import sys

import pytest

import boltprof
from boltprof.memory.census import Census
from tests.memory.profiles import write_profile


def id_map(tmp_path, ids):
    return boltprof.footprint(boltprof.load_profile(write_profile(tmp_path / "profile", ids))).id_map


def test_sparse_ids(tmp_path):
    ids = id_map(tmp_path, range(40, 600_001, 40))
    assert (ids.entries, ids.highest_id, ids.capacity) == (15_000, 600_000, 32_768)
    assert (ids.bytes, ids.vector_bytes, ids.dense_map_bytes) == (256 * 1024, 4_800_008, 512 * 1024)
    assert (round(ids.sparsity, 3), round(ids.load, 3)) == (0.975, 0.458)
    assert 1 <= ids.mean_probe < 2 <= ids.longest_probe
    assert ids.dict_bytes > sys.getsizeof(dict.fromkeys(range(15_000))) + 15_000 * sys.getsizeof(1000)


@pytest.mark.parametrize(("entries", "buckets"), [(0, 0), (1, 64), (47, 64), (48, 128), (95, 128), (96, 256)])
def test_a_dense_map_doubles_on_reaching_three_quarters(tmp_path, entries, buckets):
    ids = id_map(tmp_path, range(entries))
    assert (ids.dense_map_bytes, ids.vector_bytes, ids.sparsity) == (buckets * 16, entries * 8, 0)


def test_rows_follow_the_live_structures(fixtures):
    result = boltprof.match(fixtures / "demo/v1.yaml", fixtures / "demo/v1")
    before = boltprof.footprint(result)
    assert {row.part for row in before.rows} == {"profile", "binary", "code", "match"}
    assert before.total_bytes == sum(row.bytes for row in before.rows) < before.peak_resident_bytes
    assert before.mapped_bytes == (fixtures / "demo/v1").stat().st_size
    assert boltprof.footprint(result.profile).rows == tuple(row for row in before.rows if row.part == "profile")
    assert result.binary.function("insert").blocks
    assert boltprof.footprint(result).total_bytes > before.total_bytes


def test_a_shared_buffer_counts_once():
    data = memoryview(bytes(100_000))
    first, second, census = [data, data[:10]], {"key": data}, Census()
    census.add("part", "first", first)
    census.add("part", "second", second)
    assert 100_000 < census.rows["part", "first"] < 101_000
    assert census.rows["part", "second"] == sys.getsizeof(second) + sys.getsizeof("key")


def test_a_path_is_refused():
    with pytest.raises(TypeError, match="a Profile, a Match or a path, not int"):
        boltprof.footprint(7)
