"""The order in which llvm-bolt writes the targets of an indirect call.

It sorts them by name with the C++ library's `std::sort`, which is not stable. Unknown targets share the empty name, so
their order is whatever that sort leaves. This predicts it for GNU's library, which Linux distributions build with.
"""

from typing import TypeVar

_Item = TypeVar("_Item")
_SHORT_RUN = 16  # up to here the library sorts by insertion, which is stable


def in_bolt_order(targets: list[tuple[bytes, _Item]]) -> list[tuple[bytes, _Item]]:
    """Takes (name, anything) pairs in the order of llvm-bolt's records."""
    items = list(targets)
    # Past this depth the library turns to a heap, which only contrived input brings about. Ties then stay as they are.
    runs = [(0, len(items), 2 * (len(items).bit_length() - 1))]
    while runs:
        low, high, depth = runs.pop()
        if high - low > _SHORT_RUN and depth:
            cut = _partition(items, low, high)
            runs += (low, cut, depth - 1), (cut, high, depth - 1)
    return sorted(items, key=lambda item: item[0])


def _partition(items: list[tuple[bytes, _Item]], low: int, high: int) -> int:
    """Hoare's scheme, around the median of the second, the middle and the last item, which is moved to the front."""
    candidates = low + 1, (low + high) // 2, high - 1
    second, middle, last = (items[at][0] for at in candidates)
    if second < middle:
        median = 1 if middle < last else 2 if second < last else 0
    else:
        median = 0 if second < last else 2 if middle < last else 1
    items[low], items[candidates[median]] = items[candidates[median]], items[low]
    pivot, left, right = items[low][0], low, high
    while True:
        left = next(at for at in range(left + 1, high) if items[at][0] >= pivot)
        right = next(at for at in range(right - 1, low - 1, -1) if items[at][0] <= pivot)
        if left >= right:
            return left
        items[left], items[right] = items[right], items[left]
