"""llvm-bolt, measured up to its verdict on a profile. Optimising and rewriting come later, and are not counted."""

import os
import re
import shutil
from pathlib import Path

from tools.bench.measure import BenchError, Cost, measure, typical
from tools.oracle import RELEASE, Bolt

VERDICT = "have non-empty execution profile"


def version() -> str:
    command = Bolt().command
    if not shutil.which(command):
        raise BenchError(f"{command} is not on the PATH: sudo apt-get install bolt-{RELEASE}")
    found = re.search(r"LLVM version (\S+)", measure([command, "--version"]).output)
    return found[1] if found else "of unknown version"


def until_verdict(binary: Path, profile: Path, repeat: int, *flags: str) -> Cost:
    return typical([Bolt().command, binary, "-data", profile, "-o", os.devnull, *flags], repeat, until=VERDICT)
