"""Warnings that a program can tell apart. docs/warnings.md lists their codes."""


class Diagnostic(str):
    """A warning. As a string it is the line that the command prints, whose wording may change; its code will not."""

    code: str
    path: str
    line: int | None
    text: str


def about(code: str, path: str, text: str) -> Diagnostic:
    """A warning whose text says which file it means."""
    return located(code, path, text, None, "")


def located(code: str, path: str, text: str, line: int | None = None, prefix: str | None = None) -> Diagnostic:
    """A warning that is printed after its place."""
    if prefix is None:
        prefix = path and (f"{path}: " if line is None else f"{path}:{line}: ")
    found = Diagnostic(prefix + text)
    found.code, found.path, found.line, found.text = code, path, line, text
    return found
