"""Why BOLT does not optimise a function."""

from boltprof._native._core import Obstacle as Obstacle

DESCRIPTIONS = {
    Obstacle.NONE: "nothing stands in its way",
    Obstacle.NOT_SELECTED: "lite mode skips it: the profile has neither its own name nor, for a part, its parent's",
    Obstacle.STATIC_INIT: "BOLT leaves a static executable's _init alone",
    Obstacle.PSEUDO: "it is part of the PLT",
    Obstacle.EMPTY: "it has no instructions",
    Obstacle.HOLDS_OBJECT: "a data symbol lies inside it",
    Obstacle.OVERLAPS: "it overlaps another function",
    Obstacle.UNDECODABLE: "some of its bytes are no instruction",
    Obstacle.REENCODED: "it has an AVX-512 or APX instruction that LLVM would encode differently",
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
