"""Reading BAT, and refusing it when it is damaged."""

import random
import struct

import pytest

import boltprof
from boltprof._native import _core
from boltprof.binary import program_of
from boltprof.binary.bat import Bat, read_bat
from boltprof.binary.elf import open_elf, parse_elf

HASH = bytes(range(1, 9))
STEP_BACK = b"\xff" * 9 + b"\x01"  # -1, modulo 2^64


def hot(*, nblocks=b"\3", entries=b"\2\1\0" + b"\0" + HASH + b"\0" + b"\4\x10" + HASH + b"\2", side=b""):
    """A function at 0x10, whose blocks at 0 and 4 were at 0 and 8."""
    return b"\x10" + HASH + nblocks + bytes([len(side)]) + entries + side


def cold(*, step=b"\x20", origin=b"\0"):
    """One block, unmoved but for a skew of 5."""
    return step + origin + b"\5" + b"\1\1\0" + b"\0" + HASH + b"\1"


def test_a_function_has_the_blocks_of_all_its_parts():
    bat = Bat(_core.read_bat(b"\1" + hot(side=b"\5\3") + b"\1" + cold()))
    for address in (0x10, 0x34):
        origin = bat.origin(address)
        assert (origin.hash, origin.nblocks, origin.side_entries) == (0x0807060504030201, 3, [5, 8])
        assert (origin.offsets, list(origin.bids)) == ([0, 5, 8], [0, 1, 2])
    assert bat.origin(0x14) is None


def test_an_entry_before_its_part_is_read_as_llvm_bolt_writes_it():
    entries = b"\2\1\0" + b"\0" + HASH + b"\0" + b"\xf0\xff\xff\xff\x0f\x03"
    assert Bat(_core.read_bat(b"\1" + hot(entries=entries) + b"\0")).origin(0x10).offsets == [0]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "ends too soon"),
        (b"\x7f", "a count in its BAT section exceeds"),
        (b"\0\0\0", "goes on after"),
        (b"\2" + hot() + STEP_BACK.replace(b"\xff", b"\xf0", 1) + hot()[1:] + b"\0", "out of order"),
        (b"\1" + hot(nblocks=b"\2") + b"\0", "names a block"),
        (b"\1" + hot(nblocks=STEP_BACK) + b"\0", "too many blocks"),
        (b"\1" + hot(entries=b"\1\2\0\0\0") + b"\0", "more unmoved entries"),
        (b"\1" + hot(entries=b"\1\0" + STEP_BACK + b"\1") + b"\0", "an offset in its BAT section lies outside"),
        (b"\1" + hot(entries=b"\1\0\0\x7f") + b"\0", "an offset in its BAT section lies outside"),
        (b"\1" + hot() + b"\1" + cold(origin=b"\1"), "has no function"),
        (b"\1" + hot() + b"\1" + cold(step=b"\xfc" + STEP_BACK[1:]), "two tables for one address"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_named(contents, cause):
    with pytest.raises(_core.Damaged, match=cause):
        _core.read_bat(contents)


@pytest.mark.parametrize("name", ["pie", "norelocs", "aarch64"])
def test_the_hashes_and_blocks_are_those_of_the_original(fixtures, name):
    rewritten = program_of(fixtures / "bolted" / f"{name}.bolt")
    bat, original = read_bat(rewritten.elf), boltprof.open_binary(fixtures / "bolted" / name)
    for function in ("work", "route", "depth"):
        origin, known = bat.origin(rewritten.table.address(rewritten.function(function))), original.function(function)
        assert (origin.hash, origin.nblocks) == (known.hash, len(known.blocks))
        assert origin.offsets == [known.blocks[bid].address - known.address for bid in origin.bids]
    assert bat.origin(rewritten.table.address(rewritten.function("untouched"))) is None
    assert read_bat(open_elf(fixtures / "bolted" / name)) is None


@pytest.fixture
def note(fixtures):
    elf = open_elf(fixtures / "bolted" / "pie.bolt")
    return bytearray(elf.data[:]), next(section for section in elf.sections if section.name == b".note.bolt_bat")


@pytest.mark.parametrize(
    ("field", "value", "cause"), [(4, 2**31, "longer than its section"), (8, 2, "another kind"), (4, 40, "BAT section")]
)
def test_a_damaged_note_gets_its_place_in_the_file(note, field, value, cause):
    data, section = note
    struct.pack_into("<I", data, section.offset + field, value)
    with pytest.raises(boltprof.InputError, match=rf"^app: .*{cause}.*\(at byte 0x\w+\); copy the file again"):
        read_bat(parse_elf("app", bytes(data)))


def test_any_changed_byte_gives_a_profile_or_an_error(note, fixtures, tmp_path):
    (data, section), chance, refused = note, random.Random(1), 0
    for _ in range(40):
        changed = data.copy()
        changed[section.offset + chance.randrange(section.size)] = chance.randrange(256)
        (tmp_path / "app").write_bytes(changed)
        try:
            boltprof.convert(fixtures / "bolted/pie.data.xz", tmp_path / "out", to="yaml", binary=tmp_path / "app")
        except boltprof.InputError:
            refused += 1
        else:
            assert len(boltprof.load_profile(tmp_path / "out")) >= 7
    assert 0 < refused < 40
