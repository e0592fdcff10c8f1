"""Paths that start with `~`, which no shell has expanded."""

import functools
import os
import re
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_FROM_HOME = re.compile(r"~(?:$|[\w.-]*/)")
_TEXT_OPTIONS = ("name", "decoy_prefix", "contrast")


def with_home(value: Any) -> Any:
    """Anything but such a path, or a list of them, comes back as it is."""
    if isinstance(value, list | tuple) and any(map(_is_from_home, value)):
        return type(value)(map(with_home, value))
    return os.path.expanduser(value) if _is_from_home(value) else value  # noqa: PTH111


def _is_from_home(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) and bool(_FROM_HOME.match(os.fspath(value)))


def expanding_home(verb: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    @functools.wraps(verb)
    def call(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        named = {k: v if k in _TEXT_OPTIONS else with_home(v) for k, v in kwargs.items()}
        expanded: Callable[..., _Result] = verb
        return expanded(*map(with_home, args), **named)

    return call
