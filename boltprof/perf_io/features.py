"""What perf.data says beside its samples: the events, and the build ids of the files. Damage raises struct.error."""

import struct
from collections.abc import Iterator

BUILD_IDS, EVENT_NAMES, FOLDER = 2, 12, 24  # the numbers of features

_HAS_ID_SIZE = 1 << 15
_ID_FIELD = 20
_NAME_UPDATE = 2
_COMMON_EVENTS = {
    (0, 0): "cycles",
    (0, 1): "instructions",
    (0, 4): "branches",
    (1, 0): "cpu-clock",
    (1, 1): "task-clock",
}
_WITHOUT_USER, _WITHOUT_KERNEL = 1 << 4, 1 << 5


class Features:
    def __init__(self) -> None:
        self.build_ids: dict[bytes, set[bytes]] = {}  # by path
        self.event_names: list[str] = []
        self._event_of_id: dict[bytes, int] = {}

    def add_event(self, attributes: bytes, ids: bytes) -> None:
        """Names it for now, since a killed perf never writes the names."""
        kind, config, flags = struct.unpack_from("<I4xQ24xQ", attributes)
        modifier = {_WITHOUT_KERNEL: ":u", _WITHOUT_USER: ":k"}.get(flags & (_WITHOUT_USER | _WITHOUT_KERNEL), "")
        self._event_of_id[ids[:8]] = len(self.event_names)
        self.event_names.append(_COMMON_EVENTS.get((kind, config), f"event-{kind}-{config:#x}") + modifier)

    def add(self, feature: int, content: bytes) -> None:
        if feature == BUILD_IDS:
            self._add_build_ids(content)
        elif feature == EVENT_NAMES:
            for event, name in zip(range(len(self.event_names)), _names(content), strict=False):
                self.event_names[event] = name

    def update_event(self, body: bytes) -> None:
        what, event_id = struct.unpack_from("<Q8s", body)
        if what == _NAME_UPDATE and event_id in self._event_of_id:
            self.event_names[self._event_of_id[event_id]] = _text(body[16:])

    def _add_build_ids(self, content: bytes) -> None:
        at = 0
        while at < len(content):
            misc, size = struct.unpack_from("<4xHH", content, at)
            build_id, id_size, path = struct.unpack(f"<12x20sB3x{max(size - 36, 0)}s", content[at : at + size])
            build_id = build_id[: id_size if misc & _HAS_ID_SIZE else _ID_FIELD]
            if any(build_id):
                self.build_ids.setdefault(path.partition(b"\0")[0], set()).add(build_id)
            at += size


def _names(content: bytes) -> Iterator[str]:
    count, attributes_size = struct.unpack_from("<II", content)
    at = 8
    for _ in range(count):
        id_count, size = struct.unpack_from("<II", content, at + attributes_size)
        at += attributes_size + 8
        yield _text(struct.unpack_from(f"{size}s", content, at)[0])
        at += size + 8 * id_count


def _text(field: bytes) -> str:
    return field.partition(b"\0")[0].decode(errors="replace")
