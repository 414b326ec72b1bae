import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boltprof.reports.wording import percent, printable, shorten


@pytest.mark.parametrize(
    ("part", "whole", "text"),
    [(1, 1, "100.0%"), (2**70 - 1, 2**70, "99.9%"), (2, 3, "66.6%"), (1, 9999, "<0.1%"), (0, 5, "0.0%"), (0, 0, "-")],
)
def test_shares_are_rounded_down(part, whole, text):
    assert percent(part, whole) == text


def test_only_what_cannot_be_shown_is_escaped():
    assert printable("é \x1b[31m\n\udcff\u202e") == r"é \x1b[31m\n\xff\u202e"


@pytest.mark.parametrize(
    ("width", "text"),
    [
        (80, "ns::Map<std::pair<long, long>, float>::find(char const*, int)"),
        (55, "ns::Map<std::pair<...>, float>::find(char const*, int)"),
        (40, "ns::Map<...>::find(char const*, int)"),
        (30, "ns::Map<...>::find(...)"),
        (18, "ns::Map<...>::find"),
        (14, "Map<...>::find"),
        (10, "find"),
    ],
)
def test_a_long_name_loses_its_details_first(width, text):
    assert shorten("ns::Map<std::pair<long, long>, float>::find(char const*, int)", width) == text


def test_a_plain_name_loses_its_middle():
    assert shorten("a_very_long_function/12", 15) == "a_very...ion/12"


def test_a_sentence_loses_its_end():
    assert (
        shorten("folded with ns::f(int): its counts are dropped", 28, keep_end=False) == "folded with f: its counts..."
    )


@settings(derandomize=True, max_examples=100)
@given(st.text("a<>(): ", max_size=80), st.integers(10, 40))
def test_shortened_text_fits(text, width):
    short = shorten(text, width)
    assert len(short) <= width and short.isprintable()
