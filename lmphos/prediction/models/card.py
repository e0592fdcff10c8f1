"""A model folder: `card.json`, which says what the model is, and `weights.safetensors`."""

import hashlib
import json
import math
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from lmphos.errors import ModelError
from lmphos.files.atomic import atomic
from lmphos.prediction.models.card_records import (
    About,
    Settings,
)

FORMAT_VERSION = 1
CARD_FILE = "card.json"
WEIGHTS_FILE = "weights.safetensors"

Weights = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Calibration:
    """probability = sigmoid(slope * logit + intercept); a site is `predicted` above `threshold`."""

    slope: float = 1.0
    intercept: float = 0.0
    threshold: float = 0.5

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, (self.slope, self.intercept, self.threshold))):
            raise ValueError("a calibration must be finite")

    def probability(self, logits: NDArray[np.floating]) -> NDArray[np.float32]:
        scaled = self.slope * logits.astype(np.float64) + self.intercept
        return np.exp(-np.logaddexp(0, -scaled)).astype(np.float32)


def apply_calibration(
    calibration: dict[str, Calibration], logits: NDArray[np.float32], residues: NDArray[np.uint8]
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Each site's probability, and whether it is above the threshold."""
    is_y, on_st, on_y = residues == ord("Y"), calibration["ST"], calibration["Y"]
    probability = np.where(is_y, on_y.probability(logits), on_st.probability(logits))
    return probability, probability > np.where(is_y, on_y.threshold, on_st.threshold)


@dataclass(frozen=True)
class Card:
    name: str
    architecture: str  # a key of `catalog.ARCHITECTURES`
    settings: Settings
    calibration: dict[str, dict[str, Calibration]]  # by organism, then "ST" and "Y"
    about: About = field(default_factory=About)
    weights_sha256: str = ""
    format_version: int = FORMAT_VERSION

    def __post_init__(self) -> None:
        kinds = {"name": str, "architecture": str, "settings": dict, "about": dict}
        for name, kind in kinds.items():
            if not isinstance(getattr(self, name), kind):
                raise TypeError(f"{name} must be a {kind.__name__}")


@dataclass(frozen=True)
class Model:
    folder: Path
    card: Card

    @classmethod
    def open(cls, folder: Path) -> "Model":
        path = folder / CARD_FILE
        try:
            stored = json.loads(path.read_text(encoding="utf-8"))
            if stored["format_version"] > FORMAT_VERSION:
                raise ModelError(f"{folder} was written by a later lmphos; upgrade to use it")
            calibration = {
                organism: {
                    group: Calibration(*(groups[group][part.name] for part in fields(Calibration)))
                    for group in ("ST", "Y")
                }
                for organism, groups in stored["calibration"].items()
            }
            return cls(folder, Card(**stored | {"calibration": calibration}))
        except OSError as error:
            raise ModelError(f"{folder} is not a model: cannot read its {CARD_FILE}") from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ModelError(f"{path} is damaged: {error!r}") from error

    @classmethod
    def save(cls, folder: Path, card: Card, weights: Weights) -> "Model":
        """The card goes last and holds the weights' hash, so a half-written folder never loads."""
        data = save({name: np.ascontiguousarray(array) for name, array in weights.items()})
        card = replace(card, weights_sha256=hashlib.sha256(data).hexdigest())
        with atomic(folder / CARD_FILE) as card_path, atomic(folder / WEIGHTS_FILE) as weights_path:
            card_path.write_text(json.dumps(asdict(card), indent=1) + "\n", encoding="utf-8")
            weights_path.write_bytes(data)
        return cls(folder, card)

    def weights(self) -> Weights:
        path = self.folder / WEIGHTS_FILE
        try:
            data = path.read_bytes()
            if hashlib.sha256(data).hexdigest() != self.card.weights_sha256:
                raise ModelError(f"{path} is damaged: its SHA-256 is not the one on its card")
            return load(data)
        except (OSError, SafetensorError) as error:
            raise ModelError(f"cannot read {path}: {error}") from error
