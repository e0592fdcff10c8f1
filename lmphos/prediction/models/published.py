"""LMPhosSite's published Keras files, turned into a model folder."""

import hashlib
import io
import json
import math
import urllib.request
from http.client import HTTPException
from pathlib import Path

import h5py
import numpy as np
import torch

from lmphos.errors import ModelError
from lmphos.prediction.models.backbones import Backbone
from lmphos.prediction.models.card import Calibration, Card, Weights
from lmphos.prediction.models.card_records import (
    About,
    Settings,
)
from lmphos.prediction.models.lmphossite import SCORE_COLUMN, Stack, store_stacks

COMMIT = "b6426d7b3224463c3f92d9a93d75489fcad78f0a"
URL = f"https://raw.githubusercontent.com/KCLabMTU/LMPhosSite/{COMMIT}/models"
SHA256 = {
    "ST": "ff186460c134628f724db7346367c37c422d6566df0b2b9dca9cf891d47c091d",
    "Y": "14e8f309c8be66ce5a15f67bcd81060574d80a1bcc55bb5bc8cf9f2755fa8b6c",
}
# The authors read each protein whole. Attention's memory grows with the square of the length, so
# the longest 1% of human proteins go in pieces.
PROT_T5 = Backbone("Rostlab/prot_t5_xl_uniref50", None, [24], 3000, 500, normalized=False)
_EMBEDDING_WIDTH = 1024
# Among the labelled residues of the DeepPSP training split, which the authors undersampled to 50%.
_SHARE_OF_SITES = {"ST": 0.1586, "Y": 0.1767}
_MOST_BYTES = 4_000_000

# Our names for the layers with weights, in the order of the Keras model's configuration.
_LAYERS = (
    "window.embedding",
    "window.first",
    "window.second",
    "language.first",
    "window.dense",
    "language.second",
    "window.output",
    "language.output",
    "meta.hidden",
    "meta.output",
)


def published_model(source: Path | None, backbone: Backbone) -> tuple[Card, Weights]:
    """`source` is a folder with copies of the two files; without it they are downloaded."""
    stacks = {group: read_stack(_checked_bytes(group, source)) for group in SHA256}
    # Balanced training multiplies the odds by a constant, which the intercept undoes. The authors'
    # threshold, 0.5 on their scale, is the share of sites on ours.
    calibration = {
        group: Calibration(1.0, math.log(share / (1 - share)), share)
        for group, share in _SHARE_OF_SITES.items()
    }
    settings: Settings = {
        "backbone": backbone.record(),
        "embedding_width": _EMBEDDING_WIDTH,
        "score_column": SCORE_COLUMN,
    }
    about: About = {
        "source": f"KCLabMTU/LMPhosSite, commit {COMMIT} (Pakhrin et al. 2023)",
        "terms": "Apache-2.0. Trained on the DeepPSP set, whose sources are non-commercial.",
        "limits": "Probabilities are corrected for balanced training, not fitted on held-out data.",
    }
    card = Card("lmphossite", "lmphossite", settings, {"human": calibration}, about)
    return card, store_stacks(stacks)


def read_stack(keras_file: bytes) -> Stack:
    with h5py.File(io.BytesIO(keras_file)) as file:
        layers = json.loads(file.attrs["model_config"])["config"]["layers"]
        groups = [file["model_weights"][layer["name"]] for layer in layers]
        arrays = [[np.array(g[name]) for name in g.attrs["weight_names"]] for g in groups]
    weights = {}
    for name, (kernel, *bias) in zip(_LAYERS, filter(None, arrays), strict=True):
        if kernel.ndim == 3:
            kernel = kernel.T[:, :, None]
        elif bias:
            kernel = kernel.T
        weights[f"{name}.weight"] = torch.tensor(kernel)
        if bias:
            weights[f"{name}.bias"] = torch.tensor(bias[0])
    stack = Stack.blank(_EMBEDDING_WIDTH)
    stack.load_state_dict(weights)
    return stack


def _checked_bytes(group: str, source: Path | None) -> bytes:
    name = f"{group}_model.h5"
    place = str(source / name) if source else f"{URL}/{name}"
    try:
        with (
            Path(place).open("rb") if source else urllib.request.urlopen(place, timeout=60) as file
        ):
            data = file.read(_MOST_BYTES)
    except (OSError, HTTPException) as error:
        raise ModelError(
            f"cannot read {place} ({error}); with copies of ST_model.h5 and Y_model.h5 in a "
            "folder, pass --from FOLDER"
        ) from error
    if hashlib.sha256(data).hexdigest() != SHA256[group]:
        raise ModelError(f"{place} is cut off or is not the published file: its SHA-256 differs")
    return data
