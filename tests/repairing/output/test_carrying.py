from boltprof.binary.cfg import Site, SiteKind
from boltprof.profile import BlockRow, EntryCall, EntryEdge
from boltprof.repairing.output.carrying import recut


class Graph:
    """Stands in for a Cfg of 40 one-byte instructions with a call at 14. Blocks map offsets to successors."""

    def __init__(self, blocks):
        self.starts, self.targets = [*blocks, 40], list(blocks.values())

    def __len__(self):
        return len(self.targets)

    def offset(self, block):
        return self.starts[block]

    def size(self, block):
        return self.starts[block + 1] - self.starts[block]

    instruction_count = size

    def successors(self, block):
        return self.targets[block]

    def route(self, source, target):
        return target in self.targets[source]

    def falls_through(self, block):
        return block + 1 in self.targets[block]

    def sites(self, block):
        return [Site(14, SiteKind.CALL, 0)] if self.starts[block] <= 14 < self.starts[block + 1] else []


WHOLE = Graph({0: [2, 1], 20: [2], 30: []})
SPLIT = Graph({0: [1], 12: [3, 2], 20: [3], 30: []})


def row(bid, edges=(), calls=(), exec_count=0, events=0):
    edges, calls = tuple(EntryEdge(*edge, 0) for edge in edges), tuple(EntryCall(at, 5, 0, n, 0) for at, n in calls)
    return BlockRow(bid, 0, 0, exec_count, events, edges, calls)


ON_WHOLE = [row(0, [(2, 3), (1, 7)], [(14, 10)], exec_count=10), row(1, [(2, 7)]), row(2)]
ON_SPLIT = [row(0, [(1, 10)], exec_count=10), row(1, [(3, 3), (2, 7)], [(2, 10)]), row(2, [(3, 7)]), row(3)]


def test_a_split_block_passes_its_count_on():
    assert recut(ON_WHOLE, WHOLE, SPLIT, sample=False) == (ON_SPLIT, 1)


def test_joined_blocks_lose_only_the_edge_between_them():
    assert recut(ON_SPLIT, SPLIT, WHOLE, sample=False) == (ON_WHOLE, 1)


def test_an_edge_that_is_gone_lowers_the_share():
    rows, share = recut(ON_WHOLE, WHOLE, Graph({0: [2, 1], 20: [], 30: []}), sample=False)
    assert (rows[1], share) == (row(1), 1 - 7 / 27)


def test_samples_follow_the_instructions():
    rows, _ = recut([row(0, events=11)], WHOLE, SPLIT, sample=True)
    assert rows == [row(0, events=6), row(1, events=5)]
