"""How often blocks ran. A profile of branches says that only of entry blocks, so their edges must tell."""

from collections.abc import Iterable, Sequence

Edge = tuple[int, int, int]  # the source, the target and the count


def by_flow(known: Sequence[int], edges: Iterable[Edge]) -> list[int]:
    """A block ran at least as often as is known of it, and as its edges enter or leave it. A target of -1 is none."""
    arriving, leaving = [0] * (len(known) + 1), [0] * len(known)
    for source, target, count in edges:
        leaving[source] += count
        arriving[target] += count
    return list(map(max, known, arriving, leaving))


def as_bolt_derives(entered: Sequence[int], edges: Sequence[Edge], called: Sequence[int]) -> list[int]:
    """llvm-bolt's rule: as often as it is entered, and at least as often as any one edge or direct call leaves it."""
    counts = list(entered)
    for _, target, count in edges:
        counts[target] += count if target else 0  # the first block's own count includes the jumps back to it
    for source, target, count in edges:
        counts[source], counts[target] = max(counts[source], count), max(counts[target], count)
    return list(map(max, counts, called))
