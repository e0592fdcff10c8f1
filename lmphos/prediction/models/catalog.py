"""The models that have a name, and the code that runs each architecture."""

import importlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from lmphos.errors import InputError, ModelError
from lmphos.prediction.models.card import CARD_FILE, Model
from lmphos.proteins.organism import choose_organism
from lmphos.proteins.protein import Protein

if TYPE_CHECKING:
    from lmphos.prediction.models.scorer import Runtime, Scorer

SHIPPED = Path(__file__).parent / "shipped"

NAMES = {
    "compact": "whole-protein convolutional network; the default",
    "esm2": "ESM-2 embeddings and a sequence head; the most accurate",
    "lmphossite": "LMPhosSite (Pakhrin 2023) as published, on ProtT5-XL",
    "lmphossite-esm2": "the LMPhosSite architecture, trained on ESM-2 embeddings",
    "gao2009": "neighbour, disorder and composition features into an SVM (Gao 2009)",
}

# A card chooses among these; it never names code itself.
ARCHITECTURES = {
    "site-network": "lmphos.prediction.models.ensemble",
    "lmphossite": "lmphos.prediction.models.lmphossite",
    "gao2009": "lmphos.prediction.models.gao2009",
}
CPU_ONLY = {"gao2009"}


def downloads_folder() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(os.environ.get("LMPHOS_HOME") or Path(cache, "lmphos")).expanduser()


def folder_of(name: str) -> Path:
    """Where a named model is, or would be once downloaded."""
    return SHIPPED / name if (SHIPPED / name).is_dir() else downloads_folder() / name


def find_model(model: str | os.PathLike[str]) -> Model:
    """By name, or from a folder. A name wins over a folder of that name: write `./compact`."""
    if not (isinstance(model, str) and model.lower() in NAMES):
        if not Path(model).is_dir():
            raise ModelError(f"{model} is neither a model folder nor one of {', '.join(NAMES)}")
        return Model.open(Path(model))
    name = model.lower()
    if name == "gao2009":
        raise ModelError(
            "gao2009 holds its labelled windows, so it does not ship: build it with "
            "`lmphos train LABELS --model gao2009 -o DIR`, then pass `--model DIR`"
        )
    if not (folder_of(name) / CARD_FILE).exists():
        raise ModelError(f"{name} is not on this machine: run `lmphos models download {name}`")
    return Model.open(folder_of(name))


def organism_for(model: Model, asked: str | None, proteins: Iterable[Protein]) -> tuple[str, str]:
    known = list(model.card.calibration)
    if asked:
        organism, reason = asked, "as asked"
    elif len(known) == 1 and model.card.name not in NAMES:
        organism, reason = known[0], "the one it was trained for"
    else:
        organism, reason = choose_organism(proteins)
    if organism not in known:
        raise InputError(
            f"{model.card.name} has no model for {organism} ({reason}); "
            f"choose another model, or pass --organism {' or '.join(known)}"
        )
    return organism, reason


def load_scorer(model: Model, organism: str, runtime: "Runtime") -> "Scorer":
    if model.card.architecture not in ARCHITECTURES:
        raise ModelError(f"{model.folder}: unknown architecture {model.card.architecture!r}")
    module = importlib.import_module(ARCHITECTURES[model.card.architecture])
    try:
        return module.load(model, organism, runtime)
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ModelError(f"cannot load {model.folder}: {error!r}") from error
