import pytest

from boltprof.names.demangling import demangle


@pytest.mark.parametrize(
    ("name", "readable"),
    [
        ("_ZN6ledger9round_feeEl", "ledger::round_fee(long)"),
        ("_ZL5checkl/ledger.cpp/2", "check(long)/ledger.cpp/2"),
        ("_Z3fooi.cold/1(*2)", "foo(int) [clone .cold]/1(*2)"),
        ("_Znwm@PLT", "operator new(unsigned long)@PLT"),
        ("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"),
        ("_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE/1", "core::ptr::drop_in_place<u8>/1"),
        ("_Z1fIiTnPvLPv0EEvT_/1", "void f<int, (void*)0>(int)/1"),
        ("_RNvCs1234_7mycrate3foo", "mycrate::foo"),
    ],
)
def test_mangled_names(name, readable):
    assert demangle(name) == readable


@pytest.mark.parametrize(
    "name",
    ["main", "f", "", "_Z", "_Zebra/1", "_Run", "_Z1\udcffv", "_Z3fooi\0", "_Z1f" + "P" * 100_000 + "i"],
    ids=len,
)
def test_other_names_stay_as_they_are(name):
    assert demangle(name) == name


def test_a_name_that_doubles_at_every_step_stays_short():
    name = "_Z1f1pIiiE" + "".join(f"S_IS{step}_S{step}_E" for step in "0123456789ABCDEFGHIJ")
    assert len(demangle(name)) < 10_000
