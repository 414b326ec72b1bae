"""The machinery of the payoff benchmark. Nothing here asserts a time."""

import shutil
from pathlib import Path

import pytest

from tools.bench import optimised, payoff
from tools.bench.measure import BenchError
from tools.corpus.cases import Case
from tools.corpus.workshop import Workshop


def compiler(folder, name, output):
    path = folder / name
    path.write_text(f"#!/bin/sh\nprintf {name} >> order\necho {output} > workload.o\n")
    path.chmod(0o755)
    return path


def test_binaries_take_turns_and_must_write_the_same_file(tmp_path):
    shop = Workshop(tmp_path, tmp_path)
    binaries = {name: compiler(tmp_path, name, "same") for name in "abc"}
    assert [len(runs) for runs in payoff.timed_in_turns(binaries, [], shop, 4, "workload.o").values()] == [4, 4, 4]
    assert (tmp_path / "order").read_text() == "abc" + "bca" + "cab" + "abc"
    with pytest.raises(BenchError, match="'d' and 'a' differ"):
        payoff.timed_in_turns({**binaries, "d": compiler(tmp_path, "d", "other")}, [], shop, 1, "workload.o")


def test_a_program_that_writes_no_file_is_timed_too(tmp_path):
    assert len(payoff.timed_in_turns({"a": Path("/bin/true")}, [], Workshop(tmp_path, tmp_path), 2, None)["a"]) == 2


def test_drift_between_rounds_is_not_noise_but_scatter_within_them_is():
    assert payoff.change([0.9, 1.8, 4.5], [1, 2, 5]) == "-10.0% ± 0.0%"
    assert payoff.change([1.1, 1], [1, 1.1]).endswith("0.0% ± 19.1%")


def test_totals_are_found_by_their_events():
    assert optimised.read_misses("events: Dr Ir I1mr ILmr \n3 1 1 1 1\nsummary: 7 900 80 5\n") == (900, 80, 5)
    with pytest.raises(BenchError, match="no totals"):
        optimised.read_misses("events: Ir\nsummary: 900\n")


@pytest.mark.needs("llvm-bolt-22")
def test_an_optimised_binary_is_kept_by_the_content_of_its_inputs(fixtures, tmp_path):
    case = Case(tmp_path)
    shutil.copy(fixtures / "demo/v2", case.binary)
    shutil.copy(fixtures / "demo/v1.yaml", case.yaml)
    stale = optimised.optimise(case, case.yaml)
    stale.write_text("kept")
    assert optimised.optimise(case, fixtures / "demo/v1.yaml").read_text() == "kept"
    assert optimised.optimise(case, case.yaml, "-infer-stale-profile") != stale
    shutil.copy(fixtures / "demo/v2.yaml", case.yaml)
    assert optimised.optimise(case, case.yaml).read_bytes().startswith(b"\x7fELF")
