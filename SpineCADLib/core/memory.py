"""An edit changes one level, so what was worked out for the others is remembered, by the content of its input."""

import copy
import hashlib
import io
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from SpineCADLib.core.exam import Series

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


class Memory:
    """Holds only what its last use asked for, so it never grows beyond one analysis."""

    def __init__(self) -> None:
        self.earlier: dict[Any, Any] = {}
        self.present: dict[Any, Any] = {}

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self.earlier, self.present = self.present, {}
        token = _memory.set(self)
        try:
            yield
        finally:
            _memory.reset(token)
            self.earlier = {}


_memory: ContextVar[Memory | None] = ContextVar("memory", default=None)


class _Fingerprint(pickle.Pickler):
    """Of a call's arguments. A series never changes, so it counts by its identity and its voxels are not read."""

    def __init__(self, arguments: object) -> None:
        super().__init__(content := io.BytesIO())
        self.series: list[Series] = []
        self.dump(arguments)
        self.digest = hashlib.sha256(content.getvalue()).digest()

    def persistent_id(self, part: object) -> int | None:
        if not isinstance(part, Series):
            return None
        self.series.append(part)
        return len(self.series)


def remembered(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """For a function of nothing but its arguments. With no `Memory` in use, it is simply called."""

    @wraps(function)
    def recall(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Value:
        if (memory := _memory.get()) is None:
            return function(*arguments, **keywords)
        given = _Fingerprint((arguments, keywords))
        key = function, given.digest, *given.series
        if key not in memory.present:
            memory.present[key] = memory.earlier[key] if key in memory.earlier else function(*arguments, **keywords)
        return copy.deepcopy(memory.present[key], {id(each): each for each in given.series})

    return recall
