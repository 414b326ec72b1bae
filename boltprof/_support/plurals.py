"""A number with its noun, for messages."""


def counted(number: int, one: str, many: str = "") -> str:
    """`many` is needed only if the plural is not made with an s."""
    return f"1 {one}" if number == 1 else f"{number:,} {many or one + 's'}"
