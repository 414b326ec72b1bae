import random

from boltprof import convert, load_profile, match, merge, open_binary
from boltprof._native import _core
from tests.matching.editing import FIXTURES

DEMO = FIXTURES / "demo"


def codes(*inputs, **options):
    return [each.code for each in merge(inputs, **options).diagnostics]


def samples(binary, path, seed, names=("insert", "hash_word")):
    """On most instructions of the functions that differ between the builds."""
    program, chosen, lines = open_binary(DEMO / binary)._program, random.Random(seed), ["no_lbr cycles\n"]
    [text] = (section for section in program.elf.sections if section.name == b".text")
    for name in names:
        function = program.function(name)
        start = program.table.address(function) - text.address + text.offset
        code = (DEMO / binary).read_bytes()[start : start + program.table.size(function)]
        offsets = [each[0] for each in _core.decode(program.elf.machine_number, code) if chosen.random() < 0.9]
        lines += (f"1 {name} {offset:x} {chosen.randrange(10, 90)}\n" for offset in offsets)
    path.write_text("".join(lines))
    return path


def test_branches_of_two_builds_are_noticed_and_two_halves_of_one_are_not(tmp_path):
    assert (
        codes(DEMO / "v1.fdata", DEMO / "v2.fdata") == codes(DEMO / "v2.fdata", DEMO / "v1.fdata") == ["builds-mixed"]
    )
    lines = (DEMO / "v1.fdata").read_text().splitlines(keepends=True)
    (tmp_path / "hot").write_text("".join(line for line in lines if int(line.split()[-1]) > 500))
    assert codes(tmp_path / "hot", DEMO / "v1.fdata") == []


def test_samples_of_two_builds_are_noticed_and_two_runs_of_one_are_not(tmp_path):
    first = samples("v1", tmp_path / "first", 1)
    assert codes(first, samples("v1", tmp_path / "second", 2)) == []
    assert codes(first, samples("v2", tmp_path / "other", 3)) == ["builds-mixed"]


def test_samples_of_the_new_build_stay_where_they_are(tmp_path):
    new = samples("v2", tmp_path / "new", 1)
    convert(new, tmp_path / "placed", to="yaml", binary=DEMO / "v2")
    total = merge([new], binary=DEMO / "v2", old_binary=DEMO / "v1")
    found, wanted = (
        [[(b.bid, b.events) for b in e.blocks] for e in p] for p in (total.profile, load_profile(tmp_path / "placed"))
    )
    assert (found, total.warnings) == (wanted, ())
    old = merge([samples("v1", tmp_path / "old", 1)], binary=DEMO / "v2", old_binary=DEMO / "v1")
    assert [each.code for each in match(old.profile, DEMO / "v2").diagnostics] == ["repaired-profile"]


def test_samples_that_fit_both_builds_get_a_warning(tmp_path):
    (tmp_path / "p").write_text("no_lbr\n1 insert 0 5\n")
    assert codes(tmp_path / "p", binary=DEMO / "v2", old_binary=DEMO / "v1") == ["build-assumed"]


def test_samples_without_an_event_take_that_of_the_others(tmp_path):
    (tmp_path / "a").write_text("no_lbr\n1 f 4 7\n")
    (tmp_path / "b").write_text("no_lbr cycles:u\n1 f 4 3\n")
    for order in ("ab", "ba"):
        total = merge([tmp_path / name for name in order])
        assert (total.profile.header.events, total.profile[0].weight) == ("cycles:u", 10)
        assert [(each.code, each.path) for each in total.diagnostics] == [("event-assumed", str(tmp_path / "a"))]
