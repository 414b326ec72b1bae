"""Two builds of a small library, and a profile of the first."""

import json
import subprocess

import boltprof
from boltprof.matching import outcome_of
from boltprof.repairing.function_pairs.pairing import pair_functions

LOOP = "int s = 0; while (n--) { s += n * s + 3; if (s & 8) s ^= n << 2; } return s;"
LONGER_LOOP = "int s = 0; while (n--) { s += n * s + 3; if (s & 8) s ^= n << 2; } return s > 99 ? 1 : s;"
BRANCHES = "if (n > 4) return n / 3; if (n < -7) return n % 5; return n == 2 ? n | 64 : ~n;"
CONSTANT = "return 7;"
RELOCATION = "int total; int read_total(void) { return total; }\n"  # without one, split functions have no CFG


def identifier(symbol):
    return "f" + symbol.encode().hex()


def function(symbol, body, static=False):
    """C for a function whose symbol can be any text."""
    head = f"{'__attribute__((used)) static ' * static}int {identifier(symbol)}"
    return f'{head}(int) __asm__("{symbol}");\n{head}(int n) {{ {body} }}\n'


def calling(symbol):
    return f"return {identifier(symbol)}(n + 1) * 3;"


def alias(symbol, target):
    return f'int {identifier(symbol)}(int) __asm__("{symbol}") __attribute__((alias("{target}")));\n'


def imported(symbol):
    return f'int {identifier(symbol)}(int) __asm__("{symbol}");\n'


def padding(prefix):
    """Functions that never run, and that move the others apart."""
    return "".join(function(f"{prefix}{number}", CONSTANT) for number in range(30))


def build(folder, sources):
    folder.mkdir()
    for file, text in sources.items():
        (folder / file).write_text(text)
    command = ["gcc", "-shared", "-fPIC", "-nostdlib", "-Wl,-Bsymbolic,--emit-relocs", *sources, "-o", "lib.so"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return boltprof.open_binary(folder / "lib.so")


def entry(binary, name):
    """As if every block had run once."""
    found = binary.function(name)
    cfg = binary._program.code().cfg(found._index)
    blocks = [
        {
            "bid": bid,
            "insns": block.insns,
            "hash": block.hash,
            "exec": 1,
            "succ": [{"bid": successor, "cnt": 1} for successor in cfg.successors(bid)],
            "calls": [
                {"off": site.offset - cfg.offset(bid), "fid": binary.function(site.target).fid, "cnt": 1}
                for site in cfg.sites(bid)
                if site.target is not None
            ],
        }
        for bid, block in enumerate(found.blocks)
    ]
    return {"name": name, "fid": found.fid, "hash": found.hash, "exec": 1, "nblocks": len(blocks), "blocks": blocks}


class Builds:
    def __init__(self, folder, old, new, names, with_old=False):
        sources = (text if isinstance(text, dict) else {"a.c": text} for text in (old, new))
        self.old, self.new = (build(folder / side, text) for side, text in zip(("old", "new"), sources, strict=True))
        header = {"profile-version": 1, "binary-name": "lib.so", "profile-flags": ["lbr"]}
        header |= {"hash-func": "xxh3", "dfs-order": False}
        document = {"header": header, "functions": [entry(self.old, name) for name in names]}
        (folder / "old.yaml").write_text(f"---\n{json.dumps(document)}\n...\n")
        self.outcome = outcome_of(boltprof.match(folder / "old.yaml", self.new))
        self.recorded = outcome_of(boltprof.match(folder / "old.yaml", self.old)) if with_old else None
        self.result = pair_functions(self.outcome, self.recorded)
        self.pairs = [
            pair and (self.new._program.table.primary_name(pair.function), pair.how) for pair in self.result.of_entry
        ]

    def callee(self, old_name):
        index = self.result.callees.get(self.old.function(old_name).fid)
        return None if index is None else self.new._program.table.primary_name(index)
