from tools.tables.releases import Answers, counterparts


def test_bytes_decide_and_names_fill_the_gaps():
    names = ["NOP", "PSEUDO", "NEW", "MIXED", "LONGER"]
    samples = {0: [b"a"], 2: [b"b"], 3: [b"c", b"d", b"e"], 4: [b"ff"]}
    decoded = {b"a": (1, 1), b"c": (1, 1), b"d": (1, 1), b"e": (3, 1), b"ff": (1, 1)}
    earlier = Answers("16", ["PSEUDO", "HINT", "NOP", "MIXED"], decoded)
    assert counterparts(names, samples, earlier) == {0: 1, 1: 0, 3: 3}
