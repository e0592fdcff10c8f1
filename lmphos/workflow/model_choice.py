"""The model, organism and hardware of a run, settled once before any step."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack

from lmphos.choices import DEFAULT_MODEL
from lmphos.files.stored import PathLike
from lmphos.prediction.models.catalog import find_model, organism_for
from lmphos.proteins.protein import Protein

if TYPE_CHECKING:
    from lmphos.prediction.predictor import Predictor

log = logging.getLogger(__name__)


class ModelOptions(TypedDict, total=False):
    """The keyword arguments of every verb that may predict."""

    model: PathLike | None
    organism: str | None
    device: str
    precision: str
    threads: int | None
    cache: PathLike | None


class ModelChoice:
    """Settling needs no torch; `predictor` imports it."""

    def __init__(self, proteins: Iterable[Protein], **options: Unpack[ModelOptions]) -> None:
        check_model_options(options)
        self._options = options
        self.model = find_model(options.get("model") or DEFAULT_MODEL)
        self.organism, self.reason = organism_for(self.model, options.get("organism"), proteins)

    def predictor(self, keep_embeddings: bool = False) -> "Predictor":
        from lmphos.prediction.devices import choose_runtime
        from lmphos.prediction.predictor import Predictor

        options = self._options
        runtime = choose_runtime(
            options.get("device", "auto"), options.get("precision", "auto"), options.get("threads")
        )
        cache = Path(folder) if (folder := options.get("cache")) else None
        if keep_embeddings:
            runtime = replace(runtime, embedding_cache=cache)
        predictor = Predictor(self.model, self.organism, runtime, cache)
        runtime = predictor.runtime
        log.info(
            "Model %s for %s (%s), on %s in %s",
            *(self.model.card.name, self.organism, self.reason, runtime.device, runtime.precision),
        )
        return predictor


def check_model_options(options: ModelOptions) -> None:
    if unknown := options.keys() - ModelOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
