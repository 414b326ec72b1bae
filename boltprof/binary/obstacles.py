"""Why BOLT does not optimise a function."""

from enum import IntEnum


class Obstacle(IntEnum):
    """The numbers are those of the C core's `bp_obstacle`."""

    NONE = 0
    # These leave a function without a CFG.
    NOT_SELECTED = 1
    STATIC_INIT = 2
    PSEUDO = 3
    EMPTY = 4
    HOLDS_OBJECT = 5
    OVERLAPS = 6
    UNDECODABLE = 7
    UNSUPPORTED_BRANCH = 8
    BAD_TARGET = 9
    BAD_PADDING = 10
    SPLIT_WITHOUT_RELOCATIONS = 11
    ENTRIES_WITHOUT_RELOCATIONS = 12
    UNREADABLE_LSDA = 13
    # With these it has one.
    UNKNOWN_JUMP = 14
    TAKES_OWN_ADDRESS = 15
    UNCLAIMED_POINTER = 16
    # Only Python gives this one.
    NO_DECODER = 255

    @property
    def description(self) -> str:
        return _DESCRIPTIONS[self]


_DESCRIPTIONS = {
    Obstacle.NONE: "nothing stands in its way",
    Obstacle.NOT_SELECTED: "lite mode skips it: the profile has neither its own name nor, for a part, its parent's",
    Obstacle.STATIC_INIT: "BOLT leaves a static executable's _init alone",
    Obstacle.PSEUDO: "it is part of the PLT",
    Obstacle.EMPTY: "it has no instructions",
    Obstacle.HOLDS_OBJECT: "a data symbol lies inside it",
    Obstacle.OVERLAPS: "it overlaps another function",
    Obstacle.UNDECODABLE: "some of its bytes are no instruction",
    Obstacle.UNSUPPORTED_BRANCH: "it has, or is the target of, a jrcxz or loop instruction",
    Obstacle.BAD_TARGET: "a branch or pointer to or from it aims at the middle of an instruction",
    Obstacle.BAD_PADDING: "the bytes after it are not padding",
    Obstacle.SPLIT_WITHOUT_RELOCATIONS: "it is split into parts, which needs a binary linked with --emit-relocs",
    Obstacle.ENTRIES_WITHOUT_RELOCATIONS: "it has several entry points, which needs a binary linked with --emit-relocs",
    Obstacle.UNREADABLE_LSDA: "its exception table is unreadable",
    Obstacle.UNKNOWN_JUMP: "it has an indirect jump that is neither a known jump table nor a tail call",
    Obstacle.TAKES_OWN_ADDRESS: "it takes the address of one of its own labels",
    Obstacle.UNCLAIMED_POINTER: "data outside its jump tables points into it",
    Obstacle.NO_DECODER: "its architecture is not decoded",
}
