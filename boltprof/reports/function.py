"""One function as text."""

from collections.abc import Sequence

from boltprof._support.plurals import counted
from boltprof.binary import index_of
from boltprof.binary.obstacles import DESCRIPTIONS
from boltprof.binary.source_lines import SourceLine
from boltprof.inspecting.details import Details, callers_of, hottest
from boltprof.matching import MatchedFunction, entry_of
from boltprof.matching.finding import Subject
from boltprof.matching.listing import Call, Node
from boltprof.names.demangling import demangle
from boltprof.profile.views import Entry
from boltprof.reports.text import VERDICT_STYLES, Line, Span, align, heading
from boltprof.reports.wording import percent, printable, shorten

_MOST_IDLE_EDGES = 3
_NARROWEST_NAME = 24
_TABLE_COLUMNS = 62  # about what a block's line takes beside a callee's name
_HOT = 2  # a block is hot if it has at least this fraction of the hottest one's count


def render(details: Details, top: int, width: int) -> list[Line]:
    """The report, with at most `top` items in each table."""
    entry, name_width = details.entry, max(width - _TABLE_COLUMNS, _NARROWEST_NAME)
    verdict = verdict_of(details.entry)
    lines = [[Span(readable(details.name), "bold"), Span(": "), Span(verdict, VERDICT_STYLES.get(verdict, ""))]]
    lines += [[Span(f"  {printable(reason)}")] for reason in (entry.reasons if entry else ())]
    lines += [[Span(fact)] for fact in _facts(details)]
    title, columns, nodes, misfit, _ = details.recorded
    if misfit:
        lines += [[], [Span(misfit, "bold")]]
    if nodes and top:
        lines += _table(title, columns, nodes, top, name_width)
    if details.blocks and top:
        lines += _table("Blocks in the binary", ("Block", "Address", "Bytes"), details.blocks, top, name_width)
    return lines + (_callers(details, top, width) if top else [])


def candidates(subjects: Sequence[Subject]) -> list[str]:
    """A line for each, with the BOLT name that singles it out."""
    rows = []
    for subject in subjects:
        entry = subject if isinstance(subject, MatchedFunction) else None
        name, spelled = printable(subject.name), readable(subject.name)
        address = "-" if subject.address is None else f"{subject.address:#x}"
        rows.append([Span(address), Span(verdict_of(entry)), Span(name if name == spelled else f"{name}  {spelled}")])
    return ["  " + "".join(span.text for span in line) for line in align(rows, "><<")]


def verdict_of(entry: MatchedFunction | None) -> str:
    return "not in the profile" if entry is None else entry.verdict


def readable(name: str) -> str:
    return printable(demangle(name))


def callee_of(call: Call, width: int) -> str:
    if call.callee is None:
        return f"(id {call.callee_id}, no entry)" if call.callee_id else "(unknown)"
    return shorten(readable(call.callee), width)


def file_and_line(source: SourceLine) -> str:
    """Without the folder, which would fill the line."""
    file, line = source
    return "" if file is None else f"{printable(file.rpartition('/')[2])}:{line}"


def _facts(details: Details) -> list[str]:
    outcome, entry, function = details.outcome, details.entry, details.function
    facts = [] if demangle(details.name) == details.name else [f"BOLT name: {printable(details.name)}"]
    if function is not None:
        if function.name != details.name:
            facts.append(f"In the binary: {printable(function.name)}")
        shape = counted(len(details.blocks), "block") if details.blocks else "no CFG"
        if entry is None and (obstacle := outcome.program.code().obstacle(index_of(function))):
            shape += f"; not optimized: {DESCRIPTIONS[obstacle]}"
        facts.append(f"At {function.address:#x}: {counted(function.size, 'byte')}, {shape}.")
        if (file := details.source[0]) is not None:
            facts.append(f"Source: {printable(file)}:{details.source[1]}")
    if entry is None:
        return facts
    share, recorded = percent(entry.weight, outcome.summary.weight), Entry(outcome.profile, entry_of(entry))
    if outcome.profile.is_sample:
        facts.append(f"{counted(entry.weight, 'sample')}, {share} of the profile.")
        if any(node.times for node in details.blocks):
            facts.append("A block's count is its samples, scaled as by llvm-bolt.")
    else:
        outside = f", {recorded.extern_count:,} from unknown callers" if recorded.extern_count else ""
        entered = f"Entered {counted(recorded.exec_count, 'time')}{outside}"
        facts.append(f"{entered}. Weight {entry.weight:,}, {share} of the profile.")
    return facts


def _number(times: int | None) -> str:
    return "" if times is None else f"{times:,}"


def _table(title: str, titles: tuple[str, ...], nodes: Sequence[Node], top: int, name_width: int) -> list[Line]:
    shown, peak = hottest(nodes, top), max(node.times or 0 for node in nodes)
    # A source line can stand twice in a row: the block's, and a call's.
    name_width = max(name_width - 2 * max(len(file_and_line(node.source)) for node in shown), _NARROWEST_NAME)
    rows = [heading("", *titles, "Source", "Count", "Taken", "Calls and edges")]
    for node in shown:
        style = "dim" if node.times == 0 else "bold" if node.times and node.times * _HOT >= peak else ""
        cells = [">" if node.marked else "", node.label, node.place, _number(node.size)]
        cells += [file_and_line(node.source), _number(node.times)]
        steps = [(None, f"! {node.note}")] * bool(node.note) + _steps(node, top, name_width)
        for times, text in steps or [(None, "")]:
            rows.append([Span(cell, "red" if node.marked else style) for cell in (*cells, _number(times), text)])
            cells = [""] * len(cells)
    used = [column for column in range(len(rows[0])) if any(row[column].text for row in rows[1:])]
    sides = "".join("<>>><>><"[column] for column in used)
    table = [_trimmed(line) for line in align([[row[column] for column in used] for row in rows], sides)]
    lines = [[], [Span(title, "bold")], *table]
    if len(shown) < len(nodes):
        lines.append([Span(f"{left_out(nodes, shown)}. --top {len(nodes)} lists all.", "dim")])
    return lines


def left_out(nodes: Sequence[Node], shown: Sequence[Node]) -> str:
    kept = {node.label for node in shown}
    ran = [node.times for node in nodes if node.times and node.label not in kept]
    text = f"{len(nodes) - len(shown):,} more left out"
    if ran:
        return f"{text}, of which {len(ran):,} ran, with counts up to {max(ran):,}"
    return text if nodes[0].times is None else f"{text}, none with a count"


def _trimmed(line: Line) -> Line:
    while len(line) > 1 and not line[-1].text.strip():
        line = line[:-1]
    return [*line[:-1], Span(line[-1].text.rstrip(), line[-1].style)]


def _steps(node: Node, top: int, name_width: int) -> list[tuple[int | None, str]]:
    """A block's calls, then its edges. The edges of a jump table that were never taken share a line."""

    def missed(times: int) -> str:
        return f" ({times:,} mispredicted)" if times else ""

    def place(call: Call) -> str:
        return ", ".join(filter(None, (call.place, file_and_line(call.source))))

    steps = [
        (call.times, f"call {callee_of(call, name_width)} at {place(call)}{missed(call.mispredicted)}")
        for call in node.calls
    ]
    idle = [edge for edge in node.edges if not edge.times]
    if len(idle) <= _MOST_IDLE_EDGES:
        idle = []
    for edge in node.edges:
        if edge.times or not idle:
            steps.append((edge.times, f"-> {printable(edge.target)}{missed(edge.mispredicted)}"))
    if idle:
        rest = f" and {len(idle) - top:,} more" if len(idle) > top else ""
        steps.append((idle[0].times, f"-> {', '.join(printable(edge.target) for edge in idle[:top])}{rest}"))
    return steps


def _callers(details: Details, top: int, width: int) -> list[Line]:
    if details.outcome.profile.is_sample:
        return [[], [Span("A sample profile has no callers, and no counts on edges or calls.")]]
    callers = callers_of(details)
    if not callers:
        return [[], [Span("The profile names no caller.")]]
    total, rows = sum(times for _, times in callers), [heading("Calls", "Share", "Verdict", "Caller")]
    for caller, times in callers[:top]:
        name = shorten(readable(caller.name), max(width - 36, _NARROWEST_NAME))
        verdict = Span(caller.verdict, VERDICT_STYLES.get(caller.verdict, ""))
        rows.append([Span(f"{times:,}"), Span(percent(times, total)), verdict, Span(name)])
    title = "Callers" if len(callers) <= top else f"Callers ({top:,} of {len(callers):,})"
    return [[], [Span(title, "bold")], *align(rows, ">><<")]
