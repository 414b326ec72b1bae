"""What each kind of outcome gives the C core, to have its counts spread over instructions."""

from abc import ABC, abstractmethod
from array import array
from collections.abc import Iterable, Sequence

UNKNOWN_CALLEE = 2**32 - 1

CostColumns = tuple[memoryview, memoryview, memoryview, memoryview, memoryview]  # those of `bp_costs`


class CostFinder(ABC):
    """For a profile of branches. Each function comes with an entry that goes there and has addresses."""

    @abstractmethod
    def entered(self, function: int, entry: int) -> int: ...

    @abstractmethod
    def find(self, functions: Sequence[int], entries: Sequence[int], derivations: bytes) -> CostColumns:
        """Several threads may call this."""


def column(numbers: Iterable[int]) -> memoryview:
    return memoryview(array("I", numbers))
