"""Phosphosite prediction, merged with the sites that mass spectrometry found."""

from typing import TYPE_CHECKING, Any

from lmphos.errors import InputError, LmphosError, ModelError, OutputError
from lmphos.version import __version__

if TYPE_CHECKING:
    from lmphos.api import (
        compare,
        download_model,
        evaluate,
        list_models,
        merge,
        predict,
        prioritize,
        quantify,
        read,
        report,
        rescore,
        run,
        train,
    )

__all__ = [
    "InputError",
    "LmphosError",
    "ModelError",
    "OutputError",
    "__version__",
    "compare",
    "download_model",
    "evaluate",
    "list_models",
    "merge",
    "predict",
    "prioritize",
    "quantify",
    "read",
    "report",
    "rescore",
    "run",
    "train",
]


def __getattr__(name: str) -> Any:
    # The verbs load on first use, so that `lmphos --help` imports no numerical library.
    if name not in __all__:
        raise AttributeError(f"module 'lmphos' has no attribute {name!r}")
    from lmphos import api

    return getattr(api, name)
