"""Profiles that are well formed and make no sense, and damaged debug sections. The result must still fit."""

import random

import pytest
from elftools.elf.elffile import ELFFile

import boltprof
from boltprof.profile import Profile
from boltprof.profile.block_builder import MAX_COUNT, BlockBuilder
from tests.matching.editing import FIXTURES, Edited

ROUNDS = 40
PAIRS = [
    ("demo/v1.yaml", "demo/v1", "demo/v2"),
    ("demo/v1.dfs.yaml", "demo/v1", "demo/v2"),
    ("demo/v1.sample.yaml", "demo/v1", "demo/v2"),
    ("demo/v1.yaml", "demo/v1", "demo/v1-aarch64"),
    ("exceptions/gcc.yaml", "exceptions/gcc", "exceptions/clang"),
    ("shapes/clang.yaml", "shapes/clang", "shapes/gcc"),
    ("quality/v1-gcc-Os.yaml.xz", "quality/v1-gcc-Os", "quality/v2-clang-lto"),
]
COUNTS = {"exec_count", "extern_count", "events", "taken_count", "call_count", "mispredicted"}


def odd_number(rng, field, fids):
    if field in COUNTS:
        return rng.choice([0, 0, 1, 2**32, 2**53 + 1, 2**63, MAX_COUNT - 1, MAX_COUNT])
    if field == "fid":
        return rng.choice(fids)
    return rng.choice([0, 1, rng.randrange(12), rng.randrange(12), 2**31, 2**32 - 2, 2**32 - 1])


def mutated(store, rng):
    rate, fids = rng.choice([0.003, 0.03, 0.3]), [0, 2**31, *store.fids]
    only_counts = rng.random() < 0.3  # then entries still fit the old binary

    def change(value, field=""):
        is_hit = rng.random() < rate and (field in COUNTS or not only_counts)
        if isinstance(value, int):
            return odd_number(rng, field, fids) if is_hit else value
        if hasattr(value, "_fields"):
            return type(value)(*map(change, value, value._fields))
        if isinstance(value, bytes):
            return value
        items = [change(item) for item in value]
        return rng.choices(items, k=rng.randrange(2 * len(items))) if is_hit and items else items

    builder = BlockBuilder(store.header)
    for entry in range(len(store)):
        builder.add(change(store.head(entry))._replace(fid=store.fids[entry]), change(store.blocks(entry)))
    return Profile(builder.finish())


def assert_fits(result, binary, folder):
    boltprof.save_profile(result.profile, folder / "out.yaml")
    assert [found.name for found in boltprof.match(folder / "out.yaml", binary) if not found.usable] == []


@pytest.mark.parametrize(("profile", "old", "new"), PAIRS)
def test_senseless_rows(profile, old, new, tmp_path):
    store = boltprof.load_profile(FIXTURES / profile)._store
    old, new = (boltprof.open_binary(FIXTURES / name) for name in (old, new))
    for seed in range(ROUNDS):
        print(seed)
        result = boltprof.repair(mutated(store, random.Random(seed)), new, old_binary=old if seed % 2 else None)
        assert_fits(result, new, tmp_path)


def damaged(path, prefix, rng, output):
    image = bytearray(path.read_bytes())
    with path.open("rb") as stream:
        sections = [section.header for section in ELFFile(stream).iter_sections() if section.name.startswith(prefix)]
    for section in rng.choices(sections, k=rng.randint(1, 6)):
        image[section.sh_offset + rng.randrange(section.sh_size)] = rng.choice([0, 1, 255, rng.randrange(256)])
    output.write_bytes(image)
    return output


def test_damaged_probes(tmp_path):
    files = Edited(tmp_path, "producers/probes.22.yaml", "producers/probes")
    for entry in files.entries:
        entry["hash"] += 1
    profile = boltprof.load_profile(files.save()[0])
    for seed in range(ROUNDS):
        binary = damaged(files.binary, ".pseudo_probe", random.Random(seed), tmp_path / str(seed))
        assert_fits(boltprof.repair(profile, binary), binary, tmp_path)


def test_damaged_dwarf(tmp_path):
    profile, codes = boltprof.load_profile(FIXTURES / "quality/v1-gcc-O2.yaml.xz"), set()
    for seed in range(ROUNDS // 4):
        rng = random.Random(seed)
        old, new = (
            damaged(FIXTURES / "quality" / name, ".debug_", rng, tmp_path / name)
            for name in ("v1-gcc-O2", "v2-clang-O2")
        )
        result = boltprof.repair(profile, new, old_binary=old)
        assert_fits(result, new, tmp_path)
        codes.update(warning.code for warning in result.warnings)
    assert "dwarf-unreadable" in codes


def repaired_times(factor, folder):
    files = Edited(folder)
    blocks = [block for entry in files.entries for block in entry.get("blocks", ())]
    records = [record for block in blocks for key in ("succ", "calls") for record in block.get(key, ())]
    for record in *files.entries, *blocks, *records:
        record.update({key: record[key] * factor for key in record.keys() & {"exec", "cnt", "mis"}})
    return {
        entry.name: entry.weight / factor for entry in boltprof.repair(files.save()[0], FIXTURES / "demo/v2").profile
    }


def test_huge_counts_keep_their_proportions(tmp_path):
    assert repaired_times(2**44, tmp_path) == pytest.approx(repaired_times(2**20, tmp_path), rel=0.01)
