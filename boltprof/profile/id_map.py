"""The sparse id map."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, Self

from boltprof._native._core import IdTable


class IdMapStatistics(NamedTuple):
    capacity: int
    slot_bytes: int  # of all slots together
    mean_probes: float  # slots examined to find an id that is present
    longest_probe: int


class IdMap(Mapping[int, int]):
    """A mapping from any 32-bit id to an index below 2**32 - 1, in 8 bytes a slot.

    Its memory follows the number of ids and never their size. Ids can be added and given another index, but not
    deleted. Iteration is in no particular order, over the ids that were present when it began.
    """

    __slots__ = ("_table",)

    def __init__(self, items: Mapping[int, int] | Iterable[tuple[int, int]] = (), /) -> None:
        self._table = IdTable()
        self.update(items)

    def update(self, items: Mapping[int, int] | Iterable[tuple[int, int]], /) -> None:
        """Sets several ids, as `dict.update` does."""
        for key, index in items.items() if isinstance(items, Mapping) else items:
            self._table.put(key, index)

    def __setitem__(self, key: int, index: int) -> None:
        """Raises ValueError if the id or the index is out of range."""
        self._table.put(key, index)

    def __getitem__(self, key: int) -> int:
        index = self._table.get(key)
        if index is None:
            raise KeyError(key)
        return index

    def __contains__(self, key: object) -> bool:
        return self._table.get(key) is not None

    def __iter__(self) -> Iterator[int]:
        return iter(self._table.ids())

    def __len__(self) -> int:
        return len(self._table)

    def __repr__(self) -> str:
        return f"IdMap({dict(sorted(self.items()))})"

    def __reduce__(self) -> tuple[type[Self], tuple[dict[int, int]]]:
        return type(self), (dict(self),)

    def __sizeof__(self) -> int:
        return super().__sizeof__() + self._table.__sizeof__() + self._table.statistics()[1]


class IdIndex(IdMap):
    """Maps each id of a u32 column to its last position there."""

    __slots__ = ()

    def __init__(self, ids: memoryview) -> None:
        super().__init__()
        self._table.put_positions(ids)

    def statistics(self) -> IdMapStatistics:
        capacity, slot_bytes, total_probes, longest_probe = self._table.statistics()
        return IdMapStatistics(capacity, slot_bytes, total_probes / max(len(self), 1), longest_probe)
