"""The work of pairing functions, and of a whole repair, grows as the input does. It is counted in lines of Python."""

import sys
from functools import partial

import pytest

import boltprof
from boltprof.repairing.function_pairs.pairing import pair_functions
from tests.repairing.function_pairs.builds import (
    CONSTANT,
    LONGER_LOOP,
    LOOP,
    RELOCATION,
    Builds,
    calling,
    function,
    identifier,
    imported,
)

pytestmark = pytest.mark.needs("gcc")


def caller(name, callees, rest="return n;"):
    return function(name, "".join(f"n = {identifier(callee)}(n);" for callee in callees) + rest)


def many(count, pattern):
    return [pattern.format(number) for number in range(count)]


def each(names, body):
    return "".join(function(name, body) for name in names)


# Each gives the source of the old or the new build, and the names of the functions that ran, in the same order.


def renamed_callees(count, new):
    names = many(count, "g{}" if new else "f{}")
    return each(names, LOOP) + caller("top", names), [*names, "top"]


def chain_of_renames(count, new):
    """Far from any fixed point, so that each link is found only from the one before."""
    names = many(count, "g{}" if new else "f{}")
    links = [caller(name, names[at + 1 : at + 2], LOOP) for at, name in enumerate(names)]
    source = "".join(map(imported, names)) + "".join(links) + each(many(new * (count + 9), "pad{}"), CONSTANT)
    return source + caller("top", names[:1]), [*names, "top"]


def chain_with_a_hub(count, new):
    source, names = chain_of_renames(count, new)
    hub = "hub_new" if new else "hub_old"
    return source + caller(hub, names[:-1], LOOP), [*names, hub]


def clones(count, new):
    names = many(count, "f.isra.1{:04}" if new else "f.isra.{}")
    return each(names, LONGER_LOOP if new else LOOP) + caller("top", names), [*names, "top"]


def clones_that_fit(count, new):
    names = many(count, "f.isra.{}")
    return each(names, LOOP) + caller("top", names) + function("other", LOOP if new else CONSTANT), [*names, "top"]


def template_instances(count, new):
    names = many(count, "_ZN2ns3VecI5T{:04}E4growE" + ("m" if new else "j"))
    return each(names, LOOP) + caller("top", names), [*names, "top"]


def callers(count, new):
    leaf, names = "stir" if new else "stir_bits", many(count, "user{}")
    return function(leaf, LOOP) + each(names, calling(leaf)), [leaf, *names]


def cold_parts(count, new):
    names = many(count, "f.cold.1{:04}" if new else "f.cold.{}")
    return function("f", LOOP) + each(names, CONSTANT) + RELOCATION, ["f", *names]


def stubs(count, new):
    names = many(count, "stub{}")
    return "".join(map(imported, names)) + caller("top", names, LOOP if new else CONSTANT), ["top"]


def lines_run(task):
    count, before = 0, sys.gettrace()

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    sys.settrace(trace)
    try:
        task()
    finally:
        sys.settrace(before)
    return count


@pytest.mark.parametrize(
    "case",
    [
        renamed_callees,
        chain_of_renames,
        chain_with_a_hub,
        clones,
        clones_that_fit,
        template_instances,
        callers,
        cold_parts,
        stubs,
    ],
)
def test_four_times_the_functions_take_about_four_times_the_work(case, tmp_path):
    def work(count):
        (old, names), (new, new_names) = case(count, False), case(count, True)
        (folder := tmp_path / str(count)).mkdir()
        found = Builds(folder, old, new, names, with_old=True)
        assert [pair and pair[0] for pair in found.pairs] == new_names
        assert pair_functions(found.outcome).of_entry.count(None) == 0
        tasks = [partial(pair_functions, found.outcome, each) for each in (None, found.recorded)]
        return [*map(lines_run, tasks), lines_run(partial(boltprof.repair, folder / "old.yaml", found.new))]

    assert max(large / small for large, small in zip(work(240), work(60), strict=True)) < 5
