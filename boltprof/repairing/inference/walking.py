"""The sure case, and the commonest: the blocks that ran are all still there, joined as before.

One walk through both graphs then pairs them, and the old counts need no balancing.
"""

import numpy as np

from boltprof.repairing.block_pairs.graphs import UNLISTED, New, Old
from boltprof.repairing.inference.counts import Counts


def walk(old: Old, new: New) -> tuple[dict[int, int], Counts] | None:
    """The new partner of each old block, and the counts.

    None unless every old block has a partner of its own, with as many edges and, nearly always, its mnemonics.
    """
    if old.graph.entry is None or not old.graph.hashes.all():
        return None
    theirs, ours = ((graph.hashes >> np.uint64(16)).astype(np.uint16).tolist() for graph in (old.graph, new.graph))
    old_first, old_targets, taken = old.graph.first_edges.tolist(), old.graph.targets.tolist(), old.edge_counts.tolist()
    new_first, new_targets = new.cfg.first_successors, new.cfg.all_successors

    partners, pending, changed = {old.graph.entry: 0}, [old.graph.entry], 0
    edge_pairs: list[tuple[int, int]] = []
    while pending:
        block = pending.pop()
        partner, degree = partners[block], len(old.rows[block].edges)
        changed += theirs[block] != ours[partner]
        if new_first[partner + 1] - new_first[partner] != degree or len(old.sites[block]) > len(new.sites[partner]):
            return None
        for slot in range(degree):
            edge, new_edge = old_first[block] + slot, new_first[partner] + slot
            if not taken[edge]:
                continue
            target, new_target = old_targets[edge], new_targets[new_edge]
            # Past a block that changed, or into one, a branch may have been turned round.
            unsure = degree > 1 and (theirs[target] != ours[new_target] or theirs[block] != ours[partner])
            if degree == 2 and theirs[target] == ours[new_targets[new_first[partner] + 1 - slot]]:
                unsure |= old.rows[target].insns != new.graph.insns[new_target]
            if target == UNLISTED or unsure or partners.get(target, new_target) != new_target:
                return None
            if target not in partners:
                partners[target] = new_target
                pending.append(target)
            edge_pairs.append((edge, new_edge))
    if len(set(partners.values())) < old.graph.size or 4 * changed > old.graph.size + 2:
        return None
    return partners, _moved(old, new, partners, edge_pairs)


def _moved(old: Old, new: New, partners: dict[int, int], edge_pairs: list[tuple[int, int]]) -> Counts:
    size, sources = new.graph.size, new.graph.sources.tolist()
    blocks, edges, miss_rates = [0] * size, [0] * len(sources), [0.0] * len(sources)
    for block, count in enumerate(old.counts.tolist()):
        blocks[partners[block]] = int(count)
    leaving = blocks.copy()
    old_edges = [edge for row in old.rows for edge in row.edges]
    for edge, new_edge in edge_pairs:
        _, count, missed = old_edges[edge]
        edges[new_edge], miss_rates[new_edge] = count, missed / count
        leaving[sources[new_edge]] -= count
    entering = [0] * size
    entering[0] = old.rows[old.graph.entry or 0].exec_count
    return Counts(blocks, edges, entering, [max(count, 0) for count in leaving], miss_rates)
