import pytest

import boltprof
from boltprof.names.demangling import demangle
from tests.matching.building import BRANCH, CONSTANT, build, function, profile_of
from tests.matching.editing import FIXTURES

TRANSFER = "_ZN6ledger8transferERNS_7AccountES1_l"


@pytest.fixture(scope="module")
def ledger():
    return boltprof.match(FIXTURES / "exceptions/gcc.yaml", FIXTURES / "exceptions/gcc")


@pytest.mark.parametrize(
    ("key", "addresses"),
    [
        (TRANSFER, [0x13B0]),
        ("ledger::transfer(ledger::Account &,ledger::Account &, long)", [0x13B0]),
        ("ledger::transfer", [0x13B0]),
        ("transfer", [0x13B0]),
        ("transfer.cold", [0xFE7]),
        ("check", [0x1300]),
        ("ledger::(anonymous namespace)::check(long)", [0x1300]),
        ("Current::fee(long)", [0x1460]),
        ("Current::fee(long) const", [0x1460]),
        ("fee", [0x1460, 0x1470]),
        ("ledger::interest<ledger::Savings>", [0x1680]),
        ("interest", [0x1620, 0x1680]),
        ("Audit::~Audit", [0x1520]),
        ("frame_dummy", [0x12F0]),
        ("0x13b5", [0x13B0]),
        ("13b5", [0x13B0]),
        (0x13B5, [0x13B0]),
        *((key, []) for key in ("", "ee", "frame_dummy/7", "transfer(int)", "0x" + "f" * 20, -1, "(<", "\udcff")),
    ],
)
def test_forms_of_a_name(ledger, key, addresses):
    assert sorted(found.address for found in ledger.find(key)) == addresses


def test_every_function_is_found_by_its_demangled_name(ledger):
    assert len(ledger) > 10
    for entry in ledger:
        assert entry in ledger.find(demangle(entry.name))


@pytest.mark.needs("gcc")
def test_locals_suffixes_and_operators(tmp_path):
    symbols = [
        "_ZN1AltERKS_",
        "_ZN1AclEi",
        "_ZN4core3fmt5write17h0123456789abcdefE",
        "_Z4workv.isra.0",
        "_ZNSs4swapERSs",
    ]
    first = function("step", static=True) + function("scan.isra.0", BRANCH, static=True)
    second = function("step", CONSTANT, static=True) + "".join(map(function, symbols))
    binary = build(tmp_path, "lib", {"a.c": first, "b.c": second})
    result = boltprof.match(profile_of(binary, "step/2"), binary)

    def names(key):
        return [found.name for found in result.find(key)]

    assert names("step") == ["step/2", "step/1"]
    assert names("operator<") == ["_ZN1AltERKS_"]
    assert names("step/a.c") == ["step/1"]
    assert names("scan") == names("scan.isra.0") == ["scan.isra.0/1"]
    for key, symbol in zip(["A::operator<", "A::operator()", "fmt::write", "work", "swap"], symbols, strict=True):
        assert names(key) == [symbol]
