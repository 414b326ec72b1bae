import io
from pathlib import Path

import numpy
import pytest

import boltprof as bp

FIXTURES = Path(__file__).parents[2] / "fixtures"
RECORDS = "1 f 4 1 g\\ h 0 1 5\n0 [unknown] 0 2 f 0 0 6\n4 f 1 4 data 8 2\n"


def rows(profile, table):
    columns = profile.columns(table)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


@pytest.mark.parametrize("name", ["demo/v1.yaml", "demo/v1.sample.yaml", "demo/v1.fdata"])
def test_columns_hold_what_the_objects_hold(name):
    profile = bp.load_profile(FIXTURES / name)
    for entry, row in zip(profile, rows(profile, "entries"), strict=True):
        assert row == {key: getattr(entry, key) for key in ("name", "weight", *row)}
    if profile.format == "yaml":
        blocks = [(at, block) for at, entry in enumerate(profile) for block in entry.blocks]
        fields = ("bid", "insns", "hash", "exec_count", "events")
        assert rows(profile, "blocks") == [{"entry": at} | {key: getattr(b, key) for key in fields} for at, b in blocks]
        for table in ("edges", "calls"):
            expected = [
                {"entry": at, "source": b.bid} | each._asdict() for at, b in blocks for each in getattr(b, table)
            ]
            assert rows(profile, table) == expected


def test_records_as_objects_and_as_columns():
    profile, samples = bp.load_profile(io.StringIO(RECORDS)), bp.load_profile(io.StringIO("no_lbr\n1 f a 3\n"))
    assert [*profile.records(), *samples.records()] == [
        ("branch", "f", 4, "g h", 0, 5, 1),
        ("branch", "[unknown]", 0, "f", 0, 6, 0),
        ("memory", "f", 1, "data", 8, 2, 0),
        ("sample", "f", 10, None, None, 3, 0),
    ]
    assert rows(profile, "records") == [
        {"source": 0, "source_offset": 4, "target": 1, "target_offset": 0, "count": 5, "mispredicted": 1},
        {"source": -1, "source_offset": 0, "target": 0, "target_offset": 0, "count": 6, "mispredicted": 0},
    ]
    assert rows(samples, "records") == [{"source": 0, "source_offset": 10, "count": 3}]


def test_numpy_shares_a_column_but_not_the_profile():
    profile = bp.load_profile(FIXTURES / "demo/v1.yaml")
    column = profile.columns("edges")["taken_count"]
    for numbers in (numpy.asarray(column), column.__array__()):
        numbers += 1
        assert numbers.dtype == numpy.uint64
    assert [count - 2 for count in column] == list(profile.columns("edges")["taken_count"])


def test_the_other_formats_tables_are_refused():
    blocks, records = (bp.load_profile(FIXTURES / f"demo/v1.{kind}") for kind in ("yaml", "fdata"))
    for ask in (blocks.records, lambda: blocks.columns("records"), lambda: records.columns("blocks")):
        with pytest.raises(ValueError, match="records"):
            ask()


@pytest.mark.parametrize("kind", ["yaml", "fdata"])
def test_entries_have_demangled_names(kind):
    names = {entry.name: entry.demangled for entry in bp.load_profile(FIXTURES / f"exceptions/gcc.{kind}")}
    assert names["main"] == "main"
    assert any(name.startswith("ledger::Account::deposit(") for name in names.values())
