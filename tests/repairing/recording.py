"""Small programs, built and recorded on the spot."""

import boltprof
from tests.matching.building import run
from tools import score


def recorded(folder, name, source, *flags, compiler="gcc"):
    """Gives the binary. Its profile is beside it, with the suffix .yaml."""
    binary = folder / name
    (folder / "main.c").write_text(source)
    run(compiler, "-Wl,-q", *flags, "main.c", "-o", name, folder=folder)
    run("llvm-bolt-22", binary, "-instrument", f"-instrumentation-file={binary}.fdata", "-o", f"{binary}.counting")
    run(f"{binary}.counting")
    boltprof.convert(f"{binary}.fdata", f"{binary}.yaml", to="yaml", binary=binary)
    return binary


def repaired(old, new, **options):
    """Gives the repair, and its scores against the new binary's own profile."""
    result, path = boltprof.repair(f"{old}.yaml", new, **options), new.with_name("repaired.yaml")
    boltprof.save_profile(result.profile, path)
    return result, score.compare(score.read_counts(new.with_suffix(".yaml")), score.read_counts(path))
