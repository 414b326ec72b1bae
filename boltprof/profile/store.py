"""What is the same for every profile, whichever way its counts are held."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from boltprof.diagnostics import Diagnostic
from boltprof.names.bolt import as_text
from boltprof.profile.id_map import IdIndex
from boltprof.profile.rows import BlockRow, Header

if TYPE_CHECKING:
    from boltprof.profile.samples import SampleAccount

_NOTHING = memoryview(b"").cast("I")


class Store(ABC):
    """A profile, which does not change once it is made. An entry is known by its position in the file."""

    format: ClassVar[Literal["yaml", "fdata"]]
    describes_code: ClassVar[bool]
    """Whether entries have hashes and blocks. If not, only the binary that they were recorded on gives them meaning."""

    names: memoryview
    name_starts: memoryview
    fids = hashes = nblocks = _NOTHING
    """By entry; empty unless it describes code."""
    bolted = False
    """Whether it says that it was recorded on a binary that BOLT had optimised."""
    samples: "SampleAccount | None" = None
    """Only if it was made from a recording."""

    def __init__(self, path: str, header: Header, diagnostics: Iterable[Diagnostic]) -> None:
        self.path, self.header, self.diagnostics = path, header, tuple(diagnostics)
        self.ids = IdIndex(self.fids)

    def restated(self, path: str, header: Header, diagnostics: Iterable[Diagnostic]) -> Self:
        """Another profile of the same counts."""
        twin = object.__new__(type(self))  # importing `copy` would take a millisecond
        vars(twin).update(vars(self))
        twin.path, twin.header, twin.diagnostics = path, header, tuple(diagnostics)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        from boltprof.profile.pickling import state_of

        return state_of(self, leaving_out="ids")

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.ids = IdIndex(self.fids)

    @property
    def is_sample(self) -> bool:
        return "sample" in self.header.flags

    def __len__(self) -> int:
        return len(self.name_starts) - 1

    def raw_name(self, entry: int) -> bytes:
        return self.names[self.name_starts[entry] : self.name_starts[entry + 1]].tobytes()

    def name(self, entry: int) -> str:
        return as_text(self.raw_name(entry))

    def blocks(self, entry: int) -> list[BlockRow]:
        """Without their probes."""
        return []

    def branch_offsets(self, entry: int) -> frozenset[int]:
        """Where in its function the entry's branches start, if the format tells."""
        return frozenset()

    @property
    @abstractmethod
    def weights(self) -> Sequence[int]: ...

    @property
    def inner_weights(self) -> Sequence[int]:
        """Without the calls that arrive, which not every format counts."""
        return self.weights

    @abstractmethod
    def exec_count(self, entry: int) -> int: ...

    @abstractmethod
    def extern_count(self, entry: int) -> int: ...

    @abstractmethod
    def parts(self) -> Iterator[tuple[str, object]]:
        """What takes its memory, each with a name for people."""
