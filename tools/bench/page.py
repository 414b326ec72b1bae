"""Markdown, and the regions of the docs that benchmarks own: from <!-- bench:NAME --> to <!-- /bench:NAME -->."""

import os
import platform
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from tools.bench.measure import MIB, ROOT, BenchError

PERFORMANCE = ROOT / "docs/performance.md"
README = ROOT / "README.md"


def table(header: Sequence[str], rows: Iterable[Sequence[object]], *, labels: int = 1) -> str:
    """The first `labels` columns are text, and the rest are figures."""
    rule = ["---"] * labels + ["--:"] * (len(header) - labels)
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, rule, *rows))


def figure(value: float) -> str:
    """Two or three significant digits, and no exponent."""
    return f"{value:,.{0 if value >= 100 else 1 if value >= 3 else 2 if value >= 0.1 else 3}f}"


def seconds(value: float) -> str:
    return f"{figure(value)} s"


def mebibytes(size: float) -> str:
    return f"{figure(size / MIB)} MiB"


def times(ratio: float) -> str:
    return f"{figure(ratio)}\N{MULTIPLICATION SIGN}"


def conditions(command: str, peers: Mapping[str, str]) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    machine = f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}"
    versions = {"Python": platform.python_version(), **peers}
    software = ", ".join(f"{name} {version}" for name, version in versions.items())
    return f"Measured by `{command}`\non {machine} with {memory / 2**30:.0f} GiB, under Linux:\n{software}."


def disturbance(busy_cores: float) -> str:
    """Other work slows the programs unequally, so figures taken beside it say so."""
    if busy_cores < 0.1 * len(os.sched_getaffinity(0)):
        return ""
    return f"\n**Other work kept {busy_cores:.1f} cores busy meanwhile, which distorts times and their ratios.**"


def check(path: Path, name: str) -> None:
    _around(path, name)


def rewrite(path: Path, name: str, text: str) -> None:
    before, after = _around(path, name)
    partial = path.with_suffix(".partial")
    partial.write_text(f"{before}\n\n{text.strip()}\n\n{after}", encoding="utf-8")
    partial.replace(path)


def _around(path: Path, name: str) -> tuple[str, str]:
    text = path.read_text(encoding="utf-8")
    opening, closing = f"<!-- bench:{name} -->", f"<!-- /bench:{name} -->"
    if text.count(opening) != 1 or text.count(closing) != 1 or text.index(closing) < text.index(opening):
        raise BenchError(f"{path} needs one {opening}, followed by one {closing}")
    return text[: text.index(opening) + len(opening)], text[text.index(closing) :]
