"""The exceptions that boltprof raises."""

_LONGEST = 1000  # of a path or a cause in a message, either of which can repeat a user's text


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST // 5]}...{text[-_LONGEST // 5 :]}"


class BoltprofError(Exception):
    """The base of every error that boltprof raises on purpose."""


class InputError(BoltprofError):
    """A file that cannot be used: where, why, and what to do about it."""

    path: str
    line: int | None
    cause: str
    advice: str

    def __init__(self, path: str, cause: str, advice: str, line: int | None = None) -> None:
        cause = _clipped(cause)
        super().__init__(path, cause, advice, line)
        self.path = path
        self.cause = cause
        self.advice = advice
        self.line = line

    def __str__(self) -> str:
        path = _clipped(self.path) or "''"  # as from a shell variable that is not set
        place = path if self.line is None else f"{path}:{self.line}"
        return f"{place}: {self.cause}; {self.advice}"


class StreamError(BoltprofError):
    """A fault in a stream of bytes, which knows no file name. The loader makes it an InputError."""

    def __init__(self, cause: str, advice: str, line: int | None = None) -> None:
        super().__init__(cause, advice, line)
        self.cause = cause
        self.advice = advice
        self.line = line
