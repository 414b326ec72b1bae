"""boltprof against llvm-bolt: its recorded answers on the fixtures, and its live ones on programs compiled now."""

import platform

import pytest

import boltprof
from tools.compare import Comparison, compare_facts, compare_listing, compare_verdicts
from tools.fixtures import (
    ARM_GCC,
    ARM_TARGET,
    CLANG,
    CLANGXX,
    FIXTURES,
    NO_PIE,
    PIE,
    PROGRAMS,
    RELOCS,
    RISCV_GCC,
    RISCV_TARGET,
    RULES,
    SHAPES,
    Program,
    build,
)
from tools.listing import read_survey
from tools.oracle import RELEASE, Bolt, Verdicts

CREL = "-Wa,--crel,--allow-experimental-crel"
THEAD = "rv64gc_xtheadba_xtheadbb_xtheadcondmov_xtheadmemidx_xtheadmempair"

# Other compilers and options than the fixtures', so that the live run meets code that was never recorded.
FRESH = [
    Program("demo", "v1", f"{CLANG} -O3 {PIE} {RELOCS} -DVERSION=1 words.c", sampled=True),
    Program("demo", "v2", f"{CLANG} -O3 {PIE} {RELOCS} -DVERSION=2 words.c", other_profiles=("v1.yaml",)),
    Program("demo", "avx512", f"gcc -O3 -march=x86-64-v4 {NO_PIE} -DVERSION=2 words.c", runs=False),
    Program("demo", "static", f"gcc -O2 -static {RELOCS} -DVERSION=1 words.c", runs=False),
    Program("shapes", "unoptimised", f"gcc -O0 {NO_PIE} {RELOCS} {SHAPES}", schemes=True),
    Program("shapes", "hardened", f"gcc -O2 -fcf-protection -fno-plt -fstack-protector-all {PIE} {RELOCS} {SHAPES}"),
    Program("shapes", "clang.so", f"{CLANG} -O2 -fPIC -shared {RELOCS} {SHAPES}", runs=False),
    Program("exceptions", "gcc", f"g++ -O1 {NO_PIE} {RELOCS} -DVERSION=2 ledger.cpp", schemes=True),
    Program("exceptions", "clang", f"{CLANGXX} -O2 {PIE} -DVERSION=2 ledger.cpp", runs=False),
    Program("shapes", "aarch64", f"{ARM_GCC} -O2 -mbranch-protection=standard {PIE} {RELOCS} {SHAPES}", runs=False),
    Program("shapes", "aarch64.so", f"{CLANG} {ARM_TARGET} -O2 -fPIC -shared {RELOCS} {SHAPES}", runs=False),
    Program("demo", "aarch64-static", f"{ARM_GCC} -O3 -static {RELOCS} -DVERSION=2 words.c", runs=False),
    Program("exceptions", "aarch64-gcc", f"aarch64-linux-gnu-g++ -O2 {NO_PIE} -DVERSION=2 ledger.cpp", runs=False),
    Program("shapes", "crel", f"{CLANG} -O2 {CREL} {NO_PIE} {RELOCS} {SHAPES}", runs=False),
    Program("shapes", "aarch64-crel", f"{CLANG} {ARM_TARGET} -O2 {CREL} {PIE} {RELOCS} {SHAPES}", runs=False),
    Program("shapes", "riscv", f"{RISCV_GCC} -O2 {NO_PIE} {RELOCS} {SHAPES}", runs=False),
    Program("shapes", "riscv.so", f"{CLANG} {RISCV_TARGET} -O2 -mno-relax -fPIC -shared {RELOCS} {SHAPES}", runs=False),
    Program("demo", "riscv-static", f"{RISCV_GCC} -O3 -static {RELOCS} -DVERSION=2 words.c", runs=False),
    Program("demo", "rva23", f"{CLANG} {RISCV_TARGET} -O3 -march=rva23u64 {RELOCS} -DVERSION=2 words.c", runs=False),
    Program("demo", "thead", f"{CLANG} {RISCV_TARGET} -O2 -march={THEAD} -DVERSION=2 words.c", runs=False),
    Program("rules", "lld", f"gcc -fuse-ld=lld -B/usr/lib/llvm-{RELEASE}/bin {PIE} {RULES}", runs=False),
]

LIVE = [
    pytest.mark.needs(Bolt().command, "gcc", "g++", f"clang-{RELEASE}", f"clang++-{RELEASE}", f"ld.lld-{RELEASE}"),
    pytest.mark.needs(ARM_GCC, "aarch64-linux-gnu-g++", RISCV_GCC),
    pytest.mark.skipif(platform.machine() != "x86_64", reason="compiles and runs x86-64 programs"),
]


def case(program, *profile):
    live = program in FRESH
    name = "-".join(["live" if live else "recorded", program.folder, program.name, *profile])
    return pytest.param(program, *profile, id=name, marks=LIVE if live else ())


each_program = pytest.mark.parametrize("program", [case(program) for program in PROGRAMS + FRESH])
each_profile = pytest.mark.parametrize(
    ("program", "profile"), [case(program, profile) for program in PROGRAMS + FRESH for profile in program.profiles]
)


@pytest.fixture(scope="module")
def root_of(tmp_path_factory):
    """Gives the folder that holds a program and llvm-bolt's answers, building a fresh program on first use."""
    scratch = tmp_path_factory.mktemp("fresh")
    built = set()

    def root_of(program):
        if program not in FRESH:
            return FIXTURES
        for other in FRESH:
            profiled_first = other.folder == program.folder and set(other.fresh_profiles) & set(program.other_profiles)
            if (other == program or profiled_first) and other not in built:
                build(other, scratch, Bolt())
                built.add(other)
        return scratch

    return root_of


@each_profile
def test_verdicts_and_summary(program, profile, root_of):
    root = root_of(program)
    binary = program.binary(root)
    match = boltprof.match(boltprof.load_profile(binary.parent / profile), boltprof.open_binary(binary))
    comparison = Comparison()
    compare_verdicts(match, Verdicts.from_json(program.verdicts(root, profile).read_text()), comparison)
    assert comparison.passed, comparison.report()


@each_program
def test_fresh_profiles_are_wholly_usable(program, root_of):
    binary = program.binary(root_of(program))
    for profile in program.fresh_profiles:
        match = boltprof.match(boltprof.load_profile(binary.parent / profile), boltprof.open_binary(binary))
        assert match.summary.usable_percent == 100, profile


@pytest.mark.parametrize(
    ("program", "order"),
    [
        case(program, order)
        for program in PROGRAMS + FRESH
        for order in ["listing"] + ["dfs_listing"] * ("riscv64" not in program.command)  # llvm-bolt would crash
    ],
)
def test_blocks_and_hashes(program, order, root_of):
    root = root_of(program)
    listing = getattr(read_survey(program.answers(root), program.name), order)
    comparison = Comparison()
    compare_listing(boltprof.open_binary(program.binary(root)), listing, comparison)
    assert comparison.passed, comparison.report()
    assert comparison.checks["full block hashes"].total >= len(listing.functions) > 10


@each_program
def test_names_edges_and_call_sites(program, root_of):
    root = root_of(program)
    facts = read_survey(program.answers(root), program.name).facts
    comparison = Comparison()
    compare_facts(boltprof.open_binary(program.binary(root)), facts, comparison)
    assert comparison.passed, comparison.report()
    assert comparison.checks["edges"].total == len(facts)
