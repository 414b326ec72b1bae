"""Lets a store be pickled, which its memoryviews cannot."""

from functools import cached_property
from typing import Any


class _Packed:
    """Is unpickled as a memoryview."""

    def __init__(self, column: memoryview) -> None:
        self._column = column

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, (self._column.tobytes(), self._column.format)


def _unpacked(data: bytes, item_type: Any) -> memoryview:
    return memoryview(data).cast(item_type)


def state_of(store: object, leaving_out: str) -> dict[str, Any]:
    """The attributes, without those that are cached. A column that several of them share is stored once."""
    known: dict[int, _Packed] = {}

    def packed(value: Any) -> Any:
        if isinstance(value, memoryview):
            return known.setdefault(id(value), _Packed(value))
        return value._make(map(packed, value)) if hasattr(value, "_make") else value

    return {
        name: packed(value)
        for name, value in vars(store).items()
        if name != leaving_out and not isinstance(getattr(type(store), name, None), cached_property)
    }
