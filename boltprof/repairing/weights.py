"""Every number that steers the pairing of blocks and the inference of counts. One set serves all programs."""

NOTABLE_SHARE = 1e-5  # of the profile's weight: lighter functions, which are most, get one pass of each step
LEADING_SHARE = 0.003  # heavier functions are inferred with each of the variants below as well
LEADING_SHARE_WITH_OLD = 5e-4  # the old binary tells good variants from bad ones better, so more are worth the time

# What a shared clue adds to the log-odds that an old block and a new one are the same.
STRONG_HASH = 2.5
LOOSE_HASH = 2.5
NEIGHBOUR_HASH = 0.8
SHARED_CALLEE = 3.5
CONSTANTS = 1.0
MNEMONICS = 2.0
SAME_CASE_INDEX = 3.0
SAME_COLUMN = 3.0
SAME_LINE = 3.0
SAME_LINE_ELSEWHERE = 1.0  # under another inline stack
SAME_BRANCH_LINE = 3.0
SAME_FRAME = 1.0
PROBES = 2.0  # times the five above, where the places are pseudo probes
FULL_AGREEMENT = 0.5  # with this share of a function's places on both sides, they are trusted in full
UNSHARED_CLUE = 0.3  # how much a clue that the other function lacks dilutes a block's other clues
COMMON_CLUE = 0.1  # divides a clue's worth, times the logarithm of how many pairs of blocks share it

# What other likenesses add.
SAME_LENGTH = 0.5
SAME_DEGREE = 1.0
SAME_TEST = 0.5
BOTH_ENTRIES = 5.0

# What differences take off.
LENGTH_RATIO = 0.94  # times the logarithm of the ratio of the instruction counts
OTHER_CALLS = 1.0  # for each call that one block lacks
OTHER_LINES = 2.0  # where both blocks have places in the source, which shared places make up for
POSITION = 1.0  # times the distance between their relative places in the function
NEVER_RAN = 1.5  # for an old block without counts
COLD_REACH = 2  # edges from a block that ran, past which old blocks are left out
NO_PARTNER = 2.0  # the log-odds at which having no partner is as likely

# What the pairings of their neighbours add.
SUCCESSORS = 4.0
PREDECESSORS = 4.0
ADDRESS_ORDER = 1.5
ONE_BLOCK_BETWEEN = 0.5  # the share of that support which passes through a block that only one side has
ROUNDS = 8
SCALINGS = 4  # in each round, by which rivals for one block weaken each other
LEAST_VOICE = 0.03  # a weaker belief says nothing about the neighbours
NEWS = 0.08  # nor does a smaller change in a block's beliefs
LEAST_SUPPORT = 0.5  # for a pair that shares no rare clue to be considered
LEAST_ODDS = 0.1  # for it to be kept
COLDNESS = 2.0  # taken off for a new block that lies behind an edge which never ran
SUSPECT_SHARE = 0.05  # of the old counts: with less of them on such blocks, the pairing stands
LEAST_BELIEF = 0.03  # pairs below it are ignored

# Which way a branch goes.
SAME_DIRECTION = 0.09
SAME_CONDITION = 0.3
SAME_CASE = 0.12
DECISIVENESS = 3.2

# The cost of one count of difference from what the old profile suggests, at full confidence.
BLOCK_COUNT = 1.0
COLD_BLOCK = 2.0  # where that is 0
EDGE_COUNT = 0.39
ENTRY_COUNT = 8.0
CALL_COUNT = 1.5
UNIQUE_CLUE = 0.4  # for a line or a constant that one block on each side has
BRANCH_RATIO = 0.4
PASSES = 1  # that wish for ratios at the scale of the pass before

# The cost of one count of flow that the old profile does not suggest.
UNPAIRED_BLOCK = 0.12
NEW_CALL = 0.6  # a call that the old function never made
COLD_CALL = 1.5  # on top of that, if nothing called the callee
SIDE_ENTRY = 2.0
NO_RETURN = 6.0

# Where few blocks pair.
LEAST_WORK = 0.45  # with less than this share of the old edges' sum, the rest is spread over the loops
OLD_WORK = 2.0  # the cost of straying from that
MOST_WORK = 2.3  # times the old edges' sum; with more, every edge gets dearer
EXCESS_WORK = 0.05  # by this much, then by twice and four times as much
TAKEN_BRANCH = 0.5  # its odds against falling through
TO_COLD_CALL = 0.03  # the odds of a branch to a call of a function that nothing called
LEFTOVER_SHARE = 0.2  # with more of the old counts left over, the code is looked for in other functions
MOVED_SHARE = 0.3  # of what is left over, which such a function must hold

# Between functions.
LEAST_SCALE = 0.001  # what a function keeps of its counts when all its callers have inlined it
NEGLIGIBLE_CHANGE = 0.05  # a function keeps its counts while its calls change by a smaller share

# Sample profiles. A block's pace is its samples per instruction.
OLD_SMOOTHING = 4.0  # how many instructions at its neighbours' pace are added to an old block, to estimate its calls
NEW_SMOOTHING = 15.0  # the same for a new block, to spread samples
LEAST_PACE = 0.001  # of an old block without samples, which may have run all the same
ENTRY_PACE = 0.2  # a function is called at least this often, times the pace of its first block
SURE_BELIEF = 0.8  # with this much belief in its partners, all of an old block's samples go to them
SHAPE_POWER = 0.3  # of a new block's guessed count, which times its length is its claim to samples

# Factors for some of the weights. The drafts are blended, and one whose counts agree more with the old ones leads.
VARIANTS = (
    {"CONSTANTS": 0.0, "MNEMONICS": 0.3, "POSITION": 3.0, "NEVER_RAN": 3.0},
    {"NO_PARTNER": 2.5, "SHARED_CALLEE": 1.8, "CALL_COUNT": 3.0, "COLDNESS": 0.0},
    {"STRONG_HASH": 1.6, "LOOSE_HASH": 1.6, "POSITION": 0.0, "ADDRESS_ORDER": 0.3},
    {"SUCCESSORS": 0.6, "PREDECESSORS": 0.6, "ADDRESS_ORDER": 1.7, "NO_PARTNER": 0.3},
)
MERIT = 30.0  # the log-odds of full agreement against none, edge by edge
SAME_ACTIVITY = 100.0  # in its place where the old code is at hand: in how often each instruction, line and call runs
