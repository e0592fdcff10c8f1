"""The verbs as Python users call them: those of `workflow`, returning pandas DataFrames."""

import functools
from collections.abc import Callable
from typing import ParamSpec

import pandas as pd
import pyarrow as pa

from lmphos.tables.provenance import to_frame

_Arguments = ParamSpec("_Arguments")


def _returning_frame(verb: Callable[_Arguments, pa.Table]) -> Callable[_Arguments, pd.DataFrame]:
    @functools.wraps(verb, assigned=("__name__", "__qualname__", "__doc__"))
    def call(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> pd.DataFrame:
        return to_frame(verb(*args, **kwargs))

    return call


def __getattr__(name: str):  # type: ignore[no-untyped-def]
    import importlib

    if name.startswith("_"):
        raise AttributeError(name)
    module = "models" if "model" in name else name
    verb = getattr(importlib.import_module(f"lmphos.workflow.{module}"), name)
    return verb if name in ("report", "train", "download_model") else _returning_frame(verb)
