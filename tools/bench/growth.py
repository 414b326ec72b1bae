"""What ten times the input costs, on generated programs."""

import json
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tools.bench import page
from tools.bench.context import Context
from tools.bench.generated_inputs import SHAPES, Inputs, giant_function, many_functions
from tools.bench.measure import BenchError, boltprof, measure, python

FACTOR, LIMIT = 10, 12
_MOST_ROUNDS = 2

# Prints the CPU time of the match and of the walk. A small match comes first, so that neither includes an import.
_IN_LIBRARY = """
import json, sys, time, boltprof
boltprof.match(*sys.argv[1:3]).by_id(1).blocks
start = time.process_time()
result = boltprof.match(*sys.argv[3:5])
matched = time.process_time()
if sys.argv[5:]:
    for found in result:
        assert len(found.blocks) == len(found.function.blocks)
walked = time.process_time()
assert {found.verdict for found in result} == {"valid"}
print(json.dumps([matched - start, walked - matched]))
"""


class Case(NamedTuple):
    title: str
    size: int
    write: Callable[[Path, int], Inputs]
    walked: bool = False


class Figures(NamedTuple):
    command_seconds: float
    peak_bytes: float
    match_seconds: float
    walk_seconds: float


def _giant(shape: str, folder: Path, blocks: int) -> Inputs:
    return giant_function(folder, shape, blocks)


CASES = (
    Case(
        "15,000 entries among 600,000 functions", 15_000, lambda folder, size: many_functions(folder, 40 * size, size)
    ),
    Case("6,000 ids, in sequence", 6_000, lambda folder, size: many_functions(folder, size, size)),
    Case("6,000 ids, equal in their low 16 bits", 6_000, lambda folder, size: many_functions(folder, size, size, 16)),
    *(Case(f"10,000 blocks: {shape}", 10_000, partial(_giant, shape), walked=True) for shape in SHAPES),
)


def run(context: Context) -> str:
    tiny = many_functions(context.scratch / "tiny", 1, 1)
    measured = {case: _measure_case(case, tiny, context) for case in CASES}
    command_rows = [
        [
            case.title,
            *_growth(small.command_seconds, large.command_seconds, page.seconds),
            *_growth(small.peak_bytes, large.peak_bytes, page.mebibytes),
        ]
        for case, (small, large) in measured.items()
    ]
    library_rows = [
        [
            case.title,
            *_growth(small.match_seconds, large.match_seconds, _milliseconds),
            *(_growth(small.walk_seconds, large.walk_seconds, _milliseconds) if case.walked else ["", ""]),
        ]
        for case, (small, large) in measured.items()
    ]
    worst = max(
        max(large.command_seconds / small.command_seconds, large.peak_bytes / small.peak_bytes)
        for small, large in measured.values()
    )
    return "\n\n".join(
        [
            f"`boltprof match` on each input, and on {FACTOR} times that. The highest ratio is {page.times(worst)},\n"
            f"which is {'within' if worst <= LIMIT else '**over**'} the limit of {LIMIT}.",
            page.table(["input", "CPU time", "ratio", "peak memory", "ratio"], command_rows),
            "Start-up flatters those ratios, so here is the CPU time inside the library. The walk builds every block\n"
            "with its counts, edges, calls and hash.",
            page.table(["input", "`match()`", "ratio", "walk", "ratio"], library_rows),
        ]
    )


def _measure_case(case: Case, tiny: Inputs, context: Context) -> list[Figures]:
    """The least of each figure, for both sizes. They take turns, so a busy moment does not fall on one alone."""
    context.say(case.title)
    folder = context.scratch / "case"
    both = [case.write(folder / str(size), size) for size in (case.size, FACTOR * case.size)]
    rounds = [[_once(inputs, tiny, case.walked) for inputs in both] for _ in range(min(context.repeat, _MOST_ROUNDS))]
    shutil.rmtree(folder)
    return [Figures(*map(min, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]


def _once(inputs: Inputs, tiny: Inputs, walked: bool) -> Figures:
    command = measure(boltprof("match", *inputs))
    if not command.output.startswith("100.0%"):
        raise BenchError(f"the generated profile is not fresh:\n{command.output}")
    library = measure(python(_IN_LIBRARY, *tiny, *inputs, *["walk"] * walked))
    return Figures(command.cpu_seconds, command.peak_bytes, *json.loads(library.output))


def _milliseconds(seconds: float) -> str:
    return f"{page.figure(seconds * 1000)} ms"


def _growth(small: float, large: float, spell: Callable[[float], str]) -> list[str]:
    return [f"{spell(small).split()[0]} to {spell(large)}", page.times(large / small)]
