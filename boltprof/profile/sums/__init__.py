"""Builders of the sum of many profiles, one for each store."""

from abc import ABC, abstractmethod
from typing import Any

from boltprof.profile.store import Store
from boltprof.profile.sums.headers import Headers


class Sum(ABC):
    def __init__(self, *, keeps_variants: bool = False) -> None:
        """With `keeps_variants`, a name that comes with other code gets another entry rather than a refusal."""
        self._keeps_variants = keeps_variants

    @staticmethod  # noqa: B027
    def check(profile: Any) -> None:
        """Raises InputError for damage that reading does not notice, and that `add` would meet halfway."""

    @abstractmethod
    def add(self, profile: Any, weight: int) -> None:
        """`Headers.add` has seen to it that the profile is of this sum's store."""

    @abstractmethod
    def finish(self, headers: Headers, path: str) -> Store: ...
