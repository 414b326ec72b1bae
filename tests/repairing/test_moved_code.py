"""Counts follow code into other functions, and survive where blocks do not pair. The truth is a second recording."""

import pytest

import boltprof
from boltprof.formats import store_of
from tests.repairing.output.test_probes import content, probed, rewritten_by_bolt, stripped, text_of
from tests.repairing.plain import named
from tests.repairing.recording import recorded, repaired
from tools import score

pytestmark = pytest.mark.needs("gcc", "llvm-bolt-22")

COLLATZ = """
volatile unsigned odd, even, large;
#define INLINED inline __attribute__((always_inline))
#define CALLED __attribute__((noinline))
HOW unsigned steps(unsigned n) {
    unsigned taken = 0;
    while (n > 1) {
        if (n & 1) {
            odd += 5;
            n = 3 * n + 1;
        } else {
            even ^= n;
            n >>= 1;
        }
        if (n > 40000)
            large -= taken;
        taken++;
    }
    return taken;
}
unsigned (*volatile table[2])(unsigned);
CALLED unsigned longest(unsigned limit) {
    unsigned most = 0;
    for (unsigned start = 1; start < limit; start++) {
        unsigned taken = STEPS(start);
        if (taken > most)
            most = taken;
    }
    return most;
}
int main(int count, char **words) { SETUP; return !longest(2000 + count); }
"""
INLINED = "-DHOW=INLINED", "-DSTEPS=steps", "-DSETUP="
CALLED = "-DHOW=CALLED", "-DSTEPS=steps", "-DSETUP="
POINTED_TO = "-DHOW=CALLED", "-DSTEPS=table[limit & 1]", "-DSETUP=table[1] = steps"


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    folder, kinds = tmp_path_factory.mktemp("collatz"), {"inlined": INLINED, "called": CALLED, "table": POINTED_TO}
    return {name: recorded(folder, name, COLLATZ, "-O1", "-g", *flags) for name, flags in kinds.items()}


@pytest.mark.parametrize("with_dwarf", [False, True])
def test_a_callees_counts_go_into_the_caller_that_holds_its_code(builds, with_dwarf):
    old, new = builds["called"], builds["inlined"]
    result, scores = repaired(old, new, old_binary=old if with_dwarf else None)
    [callee] = [function for function in result.functions if function.name == "steps"]
    assert (callee.action, callee.matched_by, callee.new_name) == ("inferred", "inlined", "longest")
    assert scores.all_edges > 0.9


@pytest.mark.parametrize(("build", "with_dwarf"), [("called", False), ("called", True), ("table", True)])
def test_counts_come_out_of_a_caller_with_the_code(builds, build, with_dwarf):
    old, new = builds["inlined"], builds[build]
    result, scores = repaired(old, new, old_binary=old if with_dwarf else None)
    callee = named(result.profile, "steps")
    calls = [call for block in named(result.profile, "longest").blocks for call in block.calls]
    assert [(call.fid, call.call_count) for call in calls] == [(callee.fid, callee.exec_count)]
    assert callee.exec_count == pytest.approx(2000, rel=0.01)
    assert scores.all_edges > 0.9


def test_calls_through_a_table_keep_their_shares_as_direct_calls(tmp_path):
    source = """
    volatile unsigned sum, modes[8] = {0, 2, 2, 0, 2, 2, 2, 2};
    #define WORK(name, step) __attribute__((noinline)) void name(void) { sum += step; }
    WORK(first, 3) WORK(second, 5) WORK(third, 7)
    void (*volatile table[])(void) = {first, second, third};
    static inline __attribute__((always_inline)) void work(unsigned mode) { DISPATCH; }
    int main(void) {
        for (unsigned turn = 0; turn < 4000; turn++) {
            work(modes[turn % 8]);
            if (turn % 8 < 4) work(modes[turn % 8 / 2]);
        }
    }
    """
    old = recorded(tmp_path, "old", source, "-O1", "-DDISPATCH=table[mode]()")
    new = recorded(tmp_path, "new", source, "-O1", "-DDISPATCH=mode == 0 ? first() : mode == 1 ? second() : third()")
    assert repaired(old, new)[1].calls > 0.95


def test_a_function_shares_its_counts_with_its_new_clones(tmp_path):
    source = """
    volatile unsigned sum;
    __attribute__((noinline)) static void work(unsigned turn, unsigned mode) {
        for (unsigned step = turn % 16; step; step--) sum = mode ? sum * 3 + step : sum / (step + 2);
    }
    int main(int count, char **words) {
        for (unsigned turn = 0; turn < 3000u * count; turn++) {
            work(turn, 0);
            if (sum % 3) work(turn, 1);
        }
    }
    """
    old, new = recorded(tmp_path, "old", source, "-O2"), recorded(tmp_path, "new", source, "-O2", "-fipa-cp-clone")
    before, after = (
        [entry.exec_count for entry in profile if entry.name.startswith("work")]
        for profile in (boltprof.load_profile(f"{old}.yaml"), repaired(old, new)[0].profile)
    )
    assert (len(before), len(after)) == (1, 2)
    assert sum(after) == pytest.approx(before[0], rel=0.01)


def test_a_hot_function_stays_hot_when_nothing_pairs(builds, tmp_path):
    rewritten = """
    volatile double sum;
    __attribute__((noinline)) void longest(double limit) {
        for (double x = 0; x < limit; x += 0.5)
            for (double y = 1; y < x; y *= 1.25) sum = sum / y + x;
    }
    int main(int count, char **words) { longest(count * 9.5); }
    """
    old, new = builds["inlined"], recorded(tmp_path, "new", rewritten, "-O0")
    ours, before = (
        named(profile, "longest").weight
        for profile in (repaired(old, new)[0].profile, boltprof.load_profile(f"{old}.yaml"))
    )
    assert before / 2 < ours < 2 * before


@pytest.mark.needs("clang-22")
def test_changed_code_gets_the_new_binarys_probes(tmp_path):
    old, new = (
        recorded(tmp_path, name, COLLATZ, "-g", "-fpseudo-probe-for-profiling", *flags, compiler="clang-22")
        for name, flags in (("old", ("-O1", *CALLED)), ("new", ("-O2", *INLINED)))
    )
    old.with_suffix(".yaml").write_bytes(text_of(probed(store_of(f"{old}.yaml"), old)))
    result, scores = repaired(old, new)
    ours = result.profile._store
    assert scores.all_edges > 0.9 and not result.warnings
    assert score.as_accepted(new, tmp_path / "repaired.yaml")[1] == 0
    trees = [
        {entry["name"]: entry.get("inline_tree") for entry in content(text)}["longest"]
        for text in (text_of(ours), rewritten_by_bolt(new, stripped(ours), tmp_path))
    ]
    assert trees[0] == trees[1] and len(trees[0]) == 2
