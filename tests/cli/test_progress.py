import io
import sys
import threading

from boltprof.cli import progress


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.shows_half = threading.Event()

    def isatty(self):
        return True

    def write(self, text):
        if "50%" in text:
            self.shows_half.set()
        return super().write(text)


def test_long_work_shows_a_bar(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0)
    with progress.DelayedProgress("Reading", "Checking") as advance:
        advance(1, 2)
        assert sys.stderr.shows_half.wait(30)
    assert "Checking" in sys.stderr.getvalue()
    while_working = sys.stderr.getvalue().partition("50%")[0]
    assert while_working.rfind("\x1b[?25h") >= while_working.rfind("\x1b[?25l"), "a signal would leave no cursor"


def test_short_work_shows_nothing(monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 3600)
    with progress.DelayedProgress("Reading", "Checking") as advance:
        advance(1, 2)
    assert sys.stderr.getvalue() == ""
