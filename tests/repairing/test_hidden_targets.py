"""Inference in a function whose indirect jump has no edges, as any `switch` table's on RISC-V."""

import re

import boltprof
from tools.fixtures import FIXTURES

BINARY = FIXTURES / "riscv/pie"


def test_a_case_of_a_switch_keeps_its_counts(tmp_path):
    (tmp_path / "fdata").write_text("0 [unknown] 0 1 switch_table 0 0 900\n1 switch_table 12 1 switch_table 14 0 700\n")
    boltprof.save_profile(boltprof.repair(tmp_path / "fdata", BINARY, old_binary=BINARY).profile, tmp_path / "yaml")
    (tmp_path / "yaml").write_text(re.sub(r"(nblocks: +)3", r"\g<1>4", (tmp_path / "yaml").read_text()))
    result = boltprof.repair(tmp_path / "yaml", BINARY)
    assert [function.action for function in result.functions] == ["inferred"]
    boltprof.save_profile(result.profile, tmp_path / "repaired")
    assert "{ bid: 2, cnt: 700" in (tmp_path / "repaired").read_text()
