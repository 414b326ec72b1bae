"""The picture of time and peak memory: a row for each case, and a mark for each program."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from tools.bench.measure import MIB, Cost
from tools.bench.page import figure

# Shapes differ as well as colours, and the last leaves a mark beneath it visible.
_MARKS = (("o", "#0072b2"), ("s", "#e69f00"), ("x", "#222222"))


def draw(path: Path, programs: Sequence[str], cases: Mapping[str, Sequence[Cost]]) -> None:
    """Each case has a cost for each program. Marks and not bars, since a bar's length means nothing on a log axis."""
    picture = Figure(figsize=(9, 1.2 + 0.45 * len(cases)), layout="constrained")
    panels = {
        "seconds to the verdict": [[cost.seconds for cost in costs] for costs in cases.values()],
        "peak resident MiB": [[cost.peak_bytes / MIB for cost in costs] for costs in cases.values()],
    }
    for axes, (title, rows) in zip(picture.subplots(1, 2, sharey=True), panels.items(), strict=True):
        for place, row in enumerate(rows):
            axes.hlines(place, min(row), max(row), color="#cccccc", zorder=1)
            for value, shift, side in ((min(row), -7, "right"), (max(row), 7, "left")):
                axes.annotate(figure(value), (value, place), (shift, -3), textcoords="offset points", ha=side, size=9)
        for index, program in enumerate(programs):
            marker, colour = _MARKS[index]
            axes.scatter([row[index] for row in rows], range(len(rows)), marker=marker, color=colour, label=program)
        axes.set_xscale("log")
        axes.set_xlim(min(map(min, rows)) / 4, max(map(max, rows)) * 4)
        axes.set_ylim(len(rows) - 0.5, -0.5)
        axes.set_xlabel(f"{title} (log scale)")
        axes.xaxis.set_major_formatter("{x:,g}")
        axes.set_yticks(range(len(cases)), list(cases))
        axes.tick_params(axis="y", length=0)
        axes.spines[["top", "right", "left"]].set_visible(False)
    picture.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=len(programs), frameon=False)
    # The same figures give the same file, and text stays text.
    with matplotlib.rc_context({"svg.hashsalt": "boltprof", "svg.fonttype": "none"}):
        picture.savefig(path, metadata={"Date": None, "Creator": None})
