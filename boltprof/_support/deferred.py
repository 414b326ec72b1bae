"""What a pickle holds in place of an object that can be made again, but not stored."""

from collections.abc import Callable
from threading import RLock
from typing import Any

_making = RLock()


class Deferred:
    """Has the `known` attributes. Asked for any other, it turns into what `make` returns, and keeps its identity."""

    def __init__(self, make: Callable[[], object], known: dict[str, object]) -> None:
        vars(self).update(known, _recipe=(make, known))

    def __reduce__(self) -> tuple[Any, ...]:
        return Deferred, vars(self)["_recipe"]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        with _making:
            if type(self) is Deferred:
                made = vars(self)["_recipe"][0]()
                vars(self).update(vars(made))
                self.__class__ = type(made)
                del vars(self)["_recipe"]
        return getattr(self, name)
