"""The `site-network` architecture: a weighted mean of the logits of one or more networks.

Settings: `members`, a `NetworkShape` for each network; `shares`, their weights for each organism;
`outputs`, the logit that serves each organism's "ST" and "Y"; and `backbone`, where members take
language-model embeddings.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lmphos.prediction.models.backbones import Backbone, Embedder
from lmphos.prediction.models.card import Model, Weights
from lmphos.prediction.models.card_records import (
    ShapeRecord,
)
from lmphos.prediction.models.network import NetworkShape, SiteNetwork
from lmphos.prediction.models.packing import AMINO_ACIDS, pack
from lmphos.prediction.models.scorer import Runtime

_TYROSINE_TOKEN = AMINO_ACIDS.index("Y") + 1


def store_members(members: Sequence[SiteNetwork]) -> tuple[list[ShapeRecord], Weights]:
    """Shapes and weights. Half precision halves the package; calibration follows the rounding."""
    weights = torch.nn.ModuleList(members).state_dict()
    shapes = [cast(ShapeRecord, asdict(member.shape)) for member in members]
    return shapes, {name: tensor.half().cpu().numpy() for name, tensor in weights.items()}


def load_members(model: Model, organism: str, dropout: float = 0.0) -> dict[SiteNetwork, float]:
    """The networks that serve an organism, with their shares."""
    # The first weights are drawn at random, which must not disturb the caller's generator.
    with torch.random.fork_rng(devices=[]):
        members = [
            SiteNetwork(NetworkShape(**shape), dropout) for shape in model.card.settings["members"]
        ]
    weights = {name: torch.tensor(array) for name, array in model.weights().items()}
    torch.nn.ModuleList(members).load_state_dict(weights)
    shares = model.card.settings["shares"][organism]
    return {member: share for member, share in zip(members, shares, strict=True) if share}


class Ensemble:
    def __init__(self, members: Mapping[SiteNetwork, float], runtime: Runtime) -> None:
        self._members = {
            member.to(runtime.device).eval(): share for member, share in members.items()
        }
        self._runtime = runtime

    @torch.inference_mode()
    def __call__(
        self, sequences: Sequence[str], embeddings: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """Every output of each site, and whether the site is a tyrosine."""
        packed = pack(sequences).to(self._runtime.device)
        logits = [
            share * member(packed, self._runtime.dtype, embeddings)
            for member, share in self._members.items()
        ]
        tokens = packed.tokens[packed.residue_of_row[packed.site_rows]]
        return torch.stack(logits).sum(0), tokens == _TYROSINE_TOKEN


class EnsembleScorer:
    batch_residues = 6144

    def __init__(self, model: Model, organism: str, runtime: Runtime) -> None:
        settings = model.card.settings
        self._outputs = settings["outputs"][organism]
        self._ensemble = Ensemble(load_members(model, organism), runtime)
        self._embedder = None
        if "backbone" in settings:
            self._embedder = Embedder(Backbone(**settings["backbone"]), runtime, model.folder)
            self._embedder.require_width(max(m["embedding_width"] for m in settings["members"]))
        self.max_workers = self._embedder and self._embedder.max_workers

    def logits(self, sequences: Sequence[str]) -> NDArray[np.float32]:
        embeddings = self._embedder(sequences) if self._embedder else None
        logits, is_y = self._ensemble(sequences, embeddings)
        chosen = torch.where(is_y, logits[:, self._outputs["Y"]], logits[:, self._outputs["ST"]])
        return chosen.cpu().numpy()


load = EnsembleScorer
