"""Every number that steers the pairing of blocks and the inference of counts. One set serves all programs."""

NOTABLE_SHARE = 1e-5  # of the profile's weight: lighter functions, which are most, get one pass of each step

# What a likeness adds to the log-odds that an old block and a new one are the same.
STRONG_HASH = 2.5
LOOSE_HASH = 2.0
COMMON_HASH = 0.25  # taken off LOOSE_HASH, times the logarithm of how many of the function's blocks share the hash
NEIGHBOUR_HASH = 0.8
SAME_LENGTH = 0.5
LENGTH_RATIO = 0.94  # taken off, times the logarithm of the ratio of the instruction counts
SAME_DEGREE = 1.0
SHARED_CALLEE = 3.0
OTHER_CALLS = 1.0  # taken off where one block makes calls that the other lacks
BOTH_ENTRIES = 5.0
POSITION = 1.0  # taken off, times the distance between their relative places in the function
NO_PARTNER = 1.25  # the log-odds at which having no partner is as likely

# What the pairings of their neighbours add.
SUCCESSORS = 4.0
PREDECESSORS = 4.0
ADDRESS_ORDER = 1.5
ONE_BLOCK_BETWEEN = 0.5  # the share of that support which passes through a block that only one side has
ROUNDS = 8
COLDNESS = 4.8  # taken off for a new block that lies behind an edge which never ran
SUSPECT_SHARE = 0.05  # of the old counts: with less of them on such blocks, the pairing stands
LEAST_BELIEF = 0.03  # pairs below it are ignored

# Which way a branch goes.
SAME_DIRECTION = 0.09
SAME_CASE = 0.12
DECISIVENESS = 3.2

# The cost of one count of difference from what the old profile suggests, at full confidence.
BLOCK_COUNT = 1.0
EDGE_COUNT = 0.39
ENTRY_COUNT = 8.0
CALL_COUNT = 1.5
BRANCH_RATIO = 0.2

# The cost of one count of flow that the old profile does not suggest.
UNPAIRED_BLOCK = 0.12
NEW_CALL = 0.2  # a call that the old function never made
COLD_CALL = 0.38  # on top of that, if nothing called the callee
SIDE_ENTRY = 2.0
NO_RETURN = 6.0
