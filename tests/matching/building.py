"""Small programs compiled on the spot, and profiles that name their functions."""

import json
import subprocess

import boltprof

LOOP = "(int n) { int s = 0; while (n--) s += n * s + 3; return s; }"
BRANCH = "(int n) { if (n > 4) return n / 3; return n ^ 9; }"
CONSTANT = "(int n) { return 7; }"


def run(*command, folder=None):
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def build(folder, name, sources, *flags, compiler="gcc"):
    """Links a shared library from `sources`, a dict of file names and texts, in their order."""
    for file, text in sources.items():
        (folder / file).write_text(text)
    run(compiler, "-shared", "-fPIC", "-nostdlib", *flags, *sources, "-o", name, folder=folder)
    return folder / name


def function(symbol, body=LOOP, static=False):
    """C for a function whose symbol can be any text."""
    name = "f" + symbol.encode().hex()
    linkage = "__attribute__((used)) static " if static else ""
    return f'{linkage}int {name}(int) __asm__("{symbol}");\n{linkage}int {name}{body}\n'


def profile_of(binary, *names):
    """Writes a profile that fits these functions of the binary."""
    opened = boltprof.open_binary(binary)
    entries = [
        {"name": name, "fid": fid, "hash": found.hash, "exec": 10, "nblocks": len(found.blocks)}
        for fid, (name, found) in enumerate(((name, opened.function(name)) for name in names), 1)
    ]
    header = {"profile-version": 1, "binary-name": binary.name, "profile-flags": ["lbr"], "hash-func": "xxh3"}
    header["dfs-order"] = False
    path = binary.with_name(binary.name + ".yaml")
    path.write_text(f"---\n{json.dumps({'header': header, 'functions': entries})}\n...\n")
    return path
