"""A number with its noun, for messages."""


def counted(number: int, one: str, many: str = "") -> str:
    """`many` is needed only if the plural is not made with an s."""
    return f"1 {one}" if number == 1 else f"{number:,} {many or one + 's'}"


def and_more(count: int) -> str:
    return f" (and {count - 1} more)" if count > 1 else ""
