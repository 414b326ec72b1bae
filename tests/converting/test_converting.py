import subprocess
import sys
from itertools import count

import pytest

import boltprof
from boltprof import EntryCall, EntryEdge, InputError, Profile, convert, load_profile, save_profile
from boltprof.binary import HashScheme
from boltprof.cli import main
from boltprof.converting.places import Places
from boltprof.profile import BlockRow, EntryHead
from boltprof.profile.block_builder import BlockBuilder
from tests.matching.editing import FIXTURES
from tests.repairing.plain import entries, named
from tools.oracle import Bolt

RECORDED = [path for path in sorted(FIXTURES.glob("*/*.fdata")) if "sample" not in path.name]
V1, V1_YAML, V1_FDATA = (FIXTURES / f"demo/v1{suffix}" for suffix in ("", ".yaml", ".fdata"))


def label(path):
    return f"{path.parent.name}/{path.stem}"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def there_and_back(profile, binary):
    notes = convert(profile, "out.fdata", to="fdata", binary=binary)
    convert("out.fdata", "back.yaml", to="yaml", binary=binary)
    return load_profile("back.yaml"), notes


def edited(path, name, edit):
    """`edit` takes the head and the rows of the named entry, and returns new ones."""
    profile = load_profile(path)
    builder = BlockBuilder(profile.header)
    for head, rows in entries(profile):
        builder.add(*(edit(head, rows) if head.name == name.encode() else (head, rows)))
    return Profile(builder.finish())


def with_lines(tmp_path, before="", after="", source=V1_FDATA):
    (tmp_path / "in.fdata").write_text(before + source.read_text() + after)
    return tmp_path / "in.fdata"


@pytest.mark.parametrize("fdata", RECORDED, ids=label)
def test_yaml_survives_the_way_through_fdata(fdata):
    written = load_profile(fdata.with_suffix(".yaml"))
    back, notes = there_and_back(written, fdata.with_suffix(""))
    assert entries(back) == entries(written)
    assert {note.code for note in notes} == ({"no-relocations"} if "norelocs" in fdata.name else set())


@pytest.mark.parametrize("order", ["dfs", "std-hash", "std-hash-dfs"])
@pytest.mark.parametrize("program", ["demo/v1", "exceptions/gcc", "rules/nopie"])
def test_other_block_orders_and_hashes_give_the_same_counts(program, order):
    back, _ = there_and_back(FIXTURES / f"{program}.{order}.yaml", FIXTURES / program)
    assert entries(back) == entries(load_profile(FIXTURES / f"{program}.yaml"))


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("producers/[av]*.*-*.yaml")), ids=label)
def test_other_producers_entries_become_usable(path):
    binary = path.with_name(path.name.partition(".")[0])
    notes = convert(path, "out.fdata", to="fdata", binary=binary)
    assert not [note for note in notes if "stale" in note or "will not use" in note]
    result = boltprof.match("out.fdata", binary)
    assert result.summary.usable_percent == 100
    assert all(result.by_name(entry.name) for entry in load_profile(path))


def test_samples_are_scaled_once_whatever_the_way():
    fdata = FIXTURES / "demo/v1.sample.fdata"
    convert(fdata, "first.yaml", to="yaml", binary=V1)
    back, _ = there_and_back("first.yaml", V1)
    assert (back.header, entries(back)) == (load_profile("first.yaml").header, entries(load_profile("first.yaml")))
    original = boltprof.match(fdata, V1)
    for function in boltprof.match("out.fdata", original.binary):
        assert function.blocks == original.by_address(function.address).blocks


@pytest.mark.parametrize(("more", "extern"), [(5, 0), (5, 2), (5, 5)])
def test_exec_and_extern_do_not_count_calls_twice(more, extern):
    called = named(load_profile(V1_YAML), "score").exec_count

    def entered_more(head, rows):
        head = head._replace(exec_count=called + more, extern_count=extern)
        return head, [rows[0]._replace(exec_count=called + more), *rows[1:]]

    profile = edited(V1_YAML, "score", entered_more)
    back, notes = there_and_back(profile, V1)
    assert (entries(back), notes) == (entries(profile), ())


def test_an_exec_below_the_calls_is_reported():
    _, notes = there_and_back(edited(V1_YAML, "score", lambda head, rows: (head._replace(exec_count=1), rows)), V1)
    assert notes == ("the execution count of 1 function rises: in fdata it is the sum of the calls to it",)


def test_a_huge_count_is_cut_and_reported():
    profile = edited(V1_YAML, "main", lambda head, rows: (head._replace(exec_count=2**64 - 1), rows))
    [note] = convert(profile, "out.fdata", to="fdata", binary=V1)
    assert note.startswith("1 count did not fit in fdata's 63 bits")


def test_an_unknown_callee_is_reported_both_ways(tmp_path):
    function, offset = next(call for entry in boltprof.match(V1_YAML, V1) for call in indirect_calls(entry))
    notes = convert(
        with_lines(tmp_path, after=f"1 {function} {offset:x} 1 gone 0 0 7\n"), "a.yaml", to="yaml", binary=V1
    )
    assert any("1 name of indirect calls' targets that the binary lacks" in note for note in notes)
    text = (tmp_path / "a.yaml").read_text()
    assert text.count("fid: 0, cnt: 7 ") == 1
    (tmp_path / "a.yaml").write_text(text.replace("fid: 0, cnt: 7 ", "fid: 99999, cnt: 7 "))
    [note] = convert("a.yaml", "out.fdata", to="fdata", binary=V1)
    assert note.startswith("left out: the callee of 1 call")
    assert f"1 {function} {offset:x} 0 [unknown] 0 0 7\n" in (tmp_path / "out.fdata").read_text()


def indirect_calls(function):
    cfg = function._outcome.pairing.code.build(function._outcome.function(function._entry))
    return [(function.name, at) for at, site in cfg.sites_by_offset().items() if site.kind.name == "INDIRECT_CALL"]


@pytest.mark.parametrize(("source", "to"), [(V1_YAML, "fdata"), (V1_FDATA, "yaml")])
def test_lost_entries_are_reported_with_their_share(source, to):
    binary = FIXTURES / "demo/v2"
    notes = "\n".join(convert(source, "out", to=to, binary=binary))
    summary = boltprof.match(source, binary).summary
    for verdict in ("stale", "unmatched"):
        tally = summary.verdicts[verdict]
        tenths = 1000 * tally.weight // summary.weight
        assert f"left out: {tally.entries} {verdict} entr" in notes
        assert not tenths or f"with {tenths / 10}% of the weight" in notes
    assert boltprof.match("out", binary).summary.usable_percent == 100


def test_probes_are_reported():
    notes = convert(FIXTURES / "producers/probes.22.yaml", "out", to="fdata", binary=FIXTURES / "producers/probes")
    assert any(note.startswith("left out: the pseudo probes of") for note in notes)


def test_what_yaml_cannot_hold_is_reported(tmp_path):
    source = with_lines(tmp_path, "boltedcollection\n", "0 [unknown] 0 0 [unknown] 0 0 9\n4 main 1 3 [unknown] 0 2\n")
    notes = "\n".join(convert(source, "out", to="yaml", binary=V1))
    for lost in ("1 memory record", "the 'boltedcollection' header", "1 record with"):
        assert f"left out: {lost}" in notes


def test_several_events_still_give_yaml_that_llvm_bolt_reads(tmp_path):
    (tmp_path / "in").write_text("no_lbr cycles branches\n1 main 0 3\n")
    [note] = convert("in", "out", to="yaml", binary=V1)
    assert "comma" in note
    assert load_profile("out").header.events == "cycles;branches"


@pytest.mark.parametrize(("source", "to"), [(V1_YAML, "yaml"), (V1_FDATA, "fdata")])
def test_the_same_format_needs_no_binary(source, to, tmp_path):
    (tmp_path / "in").write_bytes(b"# from last week\n" + source.read_bytes().replace(b"\n", b"\r\n"))
    assert main(["convert", "in", "--to", to, "-o", "out"]) == 0
    assert (tmp_path / "out").read_bytes() == source.read_bytes()


@pytest.mark.parametrize(("source", "to"), [(V1_YAML, "fdata"), (V1_FDATA, "yaml"), (V1_YAML, "callgrind")])
def test_a_missing_binary_is_explained(source, to, tmp_path, capsys):
    assert main(["convert", str(source), "--to", to, "-o", "out"]) == 2
    assert f"converting to {to} needs the binary" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_binary_is_never_replaced(tmp_path):
    (tmp_path / "binary").write_bytes(V1.read_bytes())
    with pytest.raises(InputError, match="would replace the binary"):
        convert(V1_YAML, "./binary", to="fdata", binary="binary")
    assert (tmp_path / "binary").read_bytes() == V1.read_bytes()


def test_pipes_carry_the_profile_and_standard_error_the_warnings(tmp_path):
    command = [sys.executable, "-m", "boltprof", "convert", "-", "--to", "yaml", "--binary", V1, "-o", "-"]
    done = subprocess.run(command, input=V1_FDATA.read_bytes(), capture_output=True, check=True, cwd=FIXTURES.parent)
    assert done.stdout.replace(b"'%s'" % bytes(V1), b"v1") == V1_YAML.read_bytes()
    assert done.stderr.startswith(b"boltprof: warning: left out: 8 PLT entries")


def test_callgrind_output_is_written(tmp_path):
    convert(V1_YAML, "out", to="callgrind", binary=V1)
    assert (tmp_path / "out").read_text().startswith("# callgrind format")


@pytest.mark.needs("llvm-bolt-22")
@pytest.mark.parametrize("program", ["demo/v1", "exceptions/gcc", "rules/nopie", "aarch64/pie", "traced/v1"])
def test_llvm_bolt_reads_the_same_counts_from_our_fdata(program, tmp_path):
    binary, source = FIXTURES / program, load_profile(FIXTURES / f"{program}.yaml")
    builder = BlockBuilder(source.header)
    for head, rows in entries(source):  # some of each `exec` is from no function of the profile, and not `extern`
        first = rows[0]._replace(exec_count=rows[0].exec_count + 3)
        builder.add(head._replace(exec_count=head.exec_count + 3), [first, *rows[1:]])
    save_profile(Profile(builder.finish()), "in.yaml")
    convert("in.yaml", "out.fdata", to="fdata", binary=binary)
    Bolt().convert(binary, tmp_path / "out.fdata", tmp_path / "back.yaml")  # which leaves out what is stale
    assert entries(load_profile("back.yaml")) == entries(load_profile("in.yaml"))


@pytest.mark.needs("llvm-bolt-22")
@pytest.mark.parametrize("many", [5, 17, 40, 200])
def test_indirect_targets_come_in_llvm_bolts_order(many, tmp_path):
    fresh = boltprof.match(V1_YAML, V1)
    function, offset = next(call for entry in fresh for call in indirect_calls(entry))
    targets = [f"0 [unknown] {n * 7919 % 1000:x}" if n % 3 else f"1 {fresh.profile[n % 5].name} 0" for n in range(many)]
    lines = [f"1 {function} {offset:x} {target} 0 {n + 1}\n" for n, target in enumerate(targets)]
    source = with_lines(tmp_path, after="".join(lines))
    convert(source, "ours.yaml", to="yaml", binary=V1)
    Bolt().convert(V1, source, tmp_path / "theirs.yaml")
    assert entries(load_profile("ours.yaml")) == entries(load_profile("theirs.yaml"))


def with_every_branch_taken(path):
    """Each edge and call has a count of its own, and indirect calls go to every entry point that has a symbol."""
    binary = boltprof.open_binary(path)
    code, table, numbers = binary._program.code(), binary._program.table, count(1)
    graphs = {function: cfg for function in range(len(table)) if (cfg := code.cfg(function))}
    places = Places(binary._program, code)
    doors = [
        (table.fid(function), number)
        for function, cfg in graphs.items()
        for number, offset in enumerate(cfg.entry_offsets)
        if number and places.label(function, offset)
    ]
    builder = BlockBuilder(load_profile(V1_YAML).header)
    for function, cfg in graphs.items():
        rows = []
        for block in range(len(cfg)):
            spins = cfg.instruction_count(block) == 1
            targets = [to for to in dict.fromkeys(cfg.successors(block)) if not (spins and to == block)]
            calls = [
                EntryCall(site.offset - cfg.offset(block), *callee, next(numbers), 0)
                for site in cfg.sites(block)
                for callee in ([(0, 0), *doors] if site.kind.name == "INDIRECT_CALL" else [(0, 0)])
            ]
            rows.append(BlockRow(block, 0, 0, 0, 0, [EntryEdge(to, 10**6 + next(numbers), 1) for to in targets], calls))
        name, digest = table.primary_name(function).encode(), code.hash(function, HashScheme())
        builder.add(EntryHead(name, table.fid(function), digest, 10**9, 0, len(cfg)), rows)
    return Profile(builder.finish()), doors


def branch_counts(profile, doors):
    found = set()
    for head, rows in entries(profile):
        found.add((head.name, head.exec_count))
        for row in rows:
            found.update((head.name, row.bid, edge) for edge in row.edges if edge.taken_count)
            for call in row.calls:
                door = call[1:3] if call[1:3] in doors else None
                is_indirect = sum(other.offset == call.offset for other in row.calls) > 1
                found.add((head.name, row.bid, call.offset, call.call_count, is_indirect and door))
    return found


@pytest.mark.parametrize("reader", ["ours", pytest.param("llvm-bolt", marks=pytest.mark.needs("llvm-bolt-22"))])
@pytest.mark.parametrize("program", ["rules/nopie", "rules/pie", "aarch64/pie", "shapes/gcc", "exceptions/clang"])
def test_every_kind_of_edge_and_call_is_carried(program, reader, tmp_path):
    profile, doors = with_every_branch_taken(FIXTURES / program)
    back, notes = there_and_back(profile, FIXTURES / program)
    if reader == "llvm-bolt":
        Bolt().convert(FIXTURES / program, tmp_path / "out.fdata", tmp_path / "back.yaml")
        back = load_profile("back.yaml")
    assert notes == ()
    assert doors or not program.startswith("rules")
    assert branch_counts(back, doors) == branch_counts(profile, doors)


def test_a_block_that_release_22_cuts_in_parts_keeps_its_flow():
    binary, old = FIXTURES / "producers/aarch64", load_profile(FIXTURES / "producers/aarch64.llvm-bolt-16.yaml")
    verdicts = boltprof.match(old, binary)._outcome
    origins = {entry: verdicts.producers.origin(entry) for entry in range(len(old))}
    (entry, cfg), *_ = [
        (entry, origin.cfg)
        for entry, origin in origins.items()
        if origin and len(origin.cfg) != len(verdicts.pairing.code.build(origin.function))
    ]
    order = list(cfg.order(dfs=True))
    rows = [
        BlockRow(bid, 0, 0, 0, 0, [EntryEdge(order.index(to), 7, 0) for to in cfg.successors(block)], ())
        for bid, block in enumerate(order)
    ]
    profile = edited(old.path, old[entry].name, lambda head, _: (head, rows))
    assert convert(profile, "out.fdata", to="fdata", binary=binary)[1:] == ()
    function = boltprof.match("out.fdata", binary).by_name(old[entry].name)
    taken = {edge.target - function.address for block in function.blocks for edge in block.edges if edge.taken_count}
    assert function.fits
    assert taken >= {cfg.offset(order[to]) for row in rows for to, _, _ in row.edges}
    assert any(row.edges for row in rows)


def test_a_function_that_is_left_out_takes_its_branches_with_it(tmp_path, fixtures):
    """llvm-bolt 22 writes 4 blocks here too, and then calls its own YAML stale."""
    binary, fdata, yaml = fixtures / "rules/pie", tmp_path / "fdata", tmp_path / "yaml"
    fdata.write_text("1 enters_others 9 1 jcc_to_next 0 0 3\n1 entry_by_branch 0 1 entry_by_branch 2 0 1\n")
    assert any("enters_others" in warning for warning in boltprof.convert(fdata, yaml, to="yaml", binary=binary))
    [stale] = [each for each in boltprof.match(yaml, binary) if each.verdict == "stale"]
    assert stale.name == "entry_by_branch"
    assert boltprof.repair(yaml, binary).summary.after.usable_percent == 100
