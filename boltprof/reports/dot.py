"""One function's CFG in Graphviz's DOT language, with heat."""

from collections.abc import Iterator, Sequence
from math import sqrt

from boltprof._support.plurals import counted
from boltprof.inspecting.details import Details, hottest
from boltprof.matching.listing import Node
from boltprof.reports.function import callee_of, file_and_line, left_out, readable, verdict_of
from boltprof.reports.wording import printable, shorten

_COLD, _HOT = (255, 247, 214), (244, 109, 67)  # black text stays legible on both
_MARK = "#1f5fd0"
_NAME_WIDTH = 48
_TITLE_WIDTH = 120
_MOST_CALLS = 8
# Graphviz reads backslash sequences and HTML entities even in a quoted label.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def render(details: Details, top: int) -> Iterator[str]:
    """At most `top` blocks of the binary and, if its counts did not land on them, as many of the profile."""
    entry, function = details.entry, details.function
    title = [f"{shorten(readable(details.name), _TITLE_WIDTH)}: {verdict_of(entry)}"]
    title += [shorten(printable(text), _TITLE_WIDTH, keep_end=False) for text in (entry.reasons if entry else ())]
    title += filter(None, [details.recorded.misfit, "no CFG" if function and not details.blocks else None])
    yield "digraph cfg {\n"
    yield f'  graph [label={_label(title)}, labelloc=t, fontname="Helvetica"];\n'
    yield '  node [shape=box, style=filled, fillcolor=white, fontname="Helvetica", fontsize=11];\n'
    yield '  edge [fontname="Helvetica", fontsize=10];\n'
    if details.recorded.nodes:
        yield from _cluster("profile", details.recorded.nodes, top)
    if details.blocks:
        yield from _cluster("binary", details.blocks, top)
    yield "}\n"


def _label(lines: Sequence[str], end: str = "\\n") -> str:
    return '"' + "".join(line.translate(_ESCAPES) + end for line in lines) + '"'


def _heat(times: int, peak: int) -> float:
    return sqrt(times / peak)


def _cluster(side: str, nodes: Sequence[Node], top: int) -> Iterator[str]:
    shown = hottest(nodes, top)
    ids = {node.label: f"{side}{number}" for number, node in enumerate(shown)}
    peak = max(node.times or 0 for node in nodes)
    edge_peak = max((edge.times or 0 for node in nodes for edge in node.edges), default=0)
    title = [f"in the {side}"] + [left_out(nodes, shown)] * (len(shown) < len(nodes))
    yield f"  subgraph cluster_{side} {{\n    graph [label={_label(title)}, color=gray70];\n"
    for node in shown:
        yield f"    {ids[node.label]} [{_node_attributes(node, peak)}];\n"
    drawn = set(ids)
    for node in shown:
        # Of the edges to blocks that are left out, only the few heaviest get a stub to point at.
        outward = sorted((e for e in node.edges if e.times and e.target not in drawn), key=lambda e: -(e.times or 0))
        for edge in [edge for edge in node.edges if edge.target in drawn] + outward[:_MOST_CALLS]:
            if edge.target not in ids:
                ids[edge.target] = f"{side}{len(ids)}"
                label = _label([shorten(printable(edge.target), _NAME_WIDTH)])
                yield f"    {ids[edge.target]} [label={label}, shape=plain, fontcolor=gray40];\n"
            if edge.times:
                style = f'label=" {edge.times:,}", penwidth={1 + 4 * _heat(edge.times, edge_peak):.1f}'
            else:
                style = "color=gray60" + (", style=dashed" if edge.times == 0 else "")
            yield f"    {ids[node.label]} -> {ids[edge.target]} [{style}];\n"
        if len(outward) > _MOST_CALLS:
            label = _label([counted(len(outward) - _MOST_CALLS, "lighter edge")])
            yield f"    {ids[node.label]}_rest [label={label}, shape=plain, fontcolor=gray40];\n"
            yield f"    {ids[node.label]} -> {ids[node.label]}_rest [color=gray60];\n"
    yield "  }\n"


def _node_attributes(node: Node, peak: int) -> str:
    lines = [f"{node.label}  {node.place}".strip()]
    lines += filter(None, [file_and_line(node.source)])
    if node.times is not None:
        lines.append(f"count {node.times:,}")
    for call in sorted(node.calls, key=lambda call: -(call.times or 0))[:_MOST_CALLS]:
        lines.append(f"call {callee_of(call, _NAME_WIDTH)}" + ("" if call.times is None else f": {call.times:,}"))
    if len(node.calls) > _MOST_CALLS:
        lines.append(counted(len(node.calls) - _MOST_CALLS, "more call"))
    if node.note:
        lines.append(f"! {node.note}")
    attributes = ["label=" + _label(lines, end="\\l")]
    if node.times:
        heat = _heat(node.times, peak)
        colour = bytes(round(cold + (hot - cold) * heat) for cold, hot in zip(_COLD, _HOT, strict=True))
        attributes.append(f'fillcolor="#{colour.hex()}"')
    if node.marked:
        attributes.append(f'color="{_MARK}", penwidth=3')
    elif node.times == 0:
        attributes.append("color=gray60, fontcolor=gray40")
    return ", ".join(attributes)
