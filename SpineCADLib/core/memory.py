"""An edit changes one level, so what was worked out for the others is remembered, by the content of its input."""

import copy
import hashlib
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

_LARGEST_BYTES = 2**18
"""Chosen so that the answers for one level are kept, and those for a whole slice are not."""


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


def remembered(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """For a function of nothing but its arguments. With no `Memory` in use, it is simply called."""

    @wraps(function)
    def recall(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Value:
        if (memory := _memory.get()) is None:
            return function(*arguments, **keywords)
        key = function, hashlib.sha256(pickle.dumps((arguments, keywords))).digest()
        if key in memory.earlier:
            memory.present[key] = memory.earlier[key]
        if key in memory.present:
            return copy.deepcopy(memory.present[key])
        value = function(*arguments, **keywords)
        if len(pickle.dumps(value)) <= _LARGEST_BYTES:
            memory.present[key] = copy.deepcopy(value)
        return value

    return recall
