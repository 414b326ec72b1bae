"""The choice of llvm-bolt's optional stages."""

from typing import NamedTuple

LARGEST_THRESHOLD = 2**32 - 1  # llvm-bolt refuses more


class Options(NamedTuple):
    """Each field is named after llvm-bolt's flag, and is off by default."""

    profile_ignore_hash: bool = False
    match_profile_with_function_hash: bool = False
    match_with_call_graph: bool = False
    name_similarity_function_matching_threshold: int = 0

    @property
    def decodes_everything(self) -> bool:
        """Whether lite mode gives every function a CFG, named in the profile or not."""
        return self.match_profile_with_function_hash or self.match_with_call_graph

    @property
    def flags(self) -> list[str]:
        """The flags that are on, without values."""
        return ["--" + name.replace("_", "-") for name, value in zip(self._fields, self, strict=True) if value]

    def check(self) -> None:
        name, threshold = self._fields[-1], self.name_similarity_function_matching_threshold
        if not isinstance(threshold, int):
            raise TypeError(f"{name} must be an int, not {type(threshold).__name__}")
        if not 0 <= threshold <= LARGEST_THRESHOLD:
            raise ValueError(f"{name} must be from 0 to {LARGEST_THRESHOLD}, not {threshold}")
