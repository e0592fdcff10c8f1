"""Protein language models, as a source of one vector for each S, T and Y."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from pickle import UnpicklingError
from typing import NamedTuple, cast

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor
from torch.nn import functional as F

from lmphos.errors import ModelError
from lmphos.files.sequence_cache import SequenceCache
from lmphos.prediction.models.card_records import (
    BackboneRecord,
)
from lmphos.prediction.models.esm import EsmEncoder
from lmphos.prediction.models.hub import check_backbone, locate_backbone
from lmphos.prediction.models.scorer import Runtime
from lmphos.prediction.models.t5 import T5Encoder
from lmphos.proteins.sites import SiteLayout, count_sites

_ENCODERS: dict[str, type[EsmEncoder] | type[T5Encoder]] = {"esm": EsmEncoder, "t5": T5Encoder}
_BATCH_TOKENS = {"cpu": 1024, "cuda": 65_536}
_LEAST_FILL = 0.85  # a piece shorter than this share of its batch's longest starts a new batch


@dataclass(frozen=True)
class Backbone:
    name: str  # on the Hugging Face hub, or a folder
    revision: str | None
    layers: Sequence[int]  # 1 is the first; the vectors of all these are joined
    chunk: int  # longer proteins are read in overlapping pieces of at most this many residues
    overlap: int
    normalized: bool  # each layer's vector to mean 0 and variance 1: inner layers vary in scale

    def record(self) -> BackboneRecord:
        return cast(BackboneRecord, asdict(self))


class Piece(NamedTuple):
    """Residues [start, end) are read together, and those in [keep_from, keep_to) are kept."""

    start: int
    end: int
    keep_from: int
    keep_to: int


def split_protein(length: int, chunk: int, overlap: int) -> list[Piece]:
    """The fewest pieces of one length that cover a protein; neighbours share half of an overlap."""
    count = max(1, -(-(length - overlap) // (chunk - overlap)))
    size = -(-(length + (count - 1) * overlap) // count)
    starts = [(length - size) * index // max(count - 1, 1) for index in range(count)]
    seams = [(starts[i - 1] + size + starts[i]) // 2 for i in range(1, count)]
    kept = zip([0, *seams], [*seams, length], strict=True)
    return [Piece(start, start + size, *span) for start, span in zip(starts, kept, strict=True)]


def read_config(folder: Path) -> dict:
    try:
        config = dict(json.loads((folder / "config.json").read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError) as error:
        raise ModelError(f"{folder} is not a backbone: cannot read its config.json") from error
    is_esm1 = (
        config.get("model_type") == "esm" and config.get("position_embedding_type") != "rotary"
    )
    if config.get("model_type") not in _ENCODERS or is_esm1:
        raise ModelError(f"{folder} holds neither an ESM-2 nor a ProtT5 model")
    return config


class Embedder:
    def __init__(
        self, backbone: Backbone, runtime: Runtime, model_folder: Path | None = None
    ) -> None:
        folder = locate_backbone(backbone.name, backbone.revision, model_folder)
        encoder = _ENCODERS[read_config(folder)["model_type"]]
        check_backbone(folder)
        try:
            self._encoder = encoder(folder, backbone.layers, runtime.device, runtime.dtype)
        except (
            OSError,
            KeyError,
            ValueError,
            RuntimeError,
            SafetensorError,
            UnpicklingError,
        ) as error:
            raise ModelError(f"cannot load the backbone in {folder}: {error}") from error
        self._backbone, self.runtime = backbone, runtime
        self.width = self._encoder.width * len(backbone.layers)
        self.max_workers = self._encoder.max_workers
        self.cache = None
        if runtime.embedding_cache:
            identity = [asdict(backbone), runtime.precision]
            self.cache = SequenceCache(runtime.embedding_cache, identity, np.float16)

    def require_width(self, width: int) -> None:
        if width != self.width:
            raise ModelError(f"the model takes vectors of {width}; its backbone gives {self.width}")

    def __call__(self, sequences: Sequence[str]) -> Tensor:
        """A (site, width) tensor."""
        if self.cache is None:
            return self._compute(sequences)
        found = {sequence: self.cache.get(sequence) for sequence in sequences}
        if missing := [sequence for sequence, stored in found.items() if stored is None]:
            parts = self._compute(missing).half().cpu().split(list(map(count_sites, missing)))
            for sequence, part in zip(missing, parts, strict=True):
                found[sequence] = part.numpy().ravel()
                self.cache.put(sequence, part.numpy())
        joined = np.concatenate([found[sequence] for sequence in sequences])
        return torch.from_numpy(joined).view(-1, self.width).to(self.runtime.device)

    @torch.no_grad()
    def _compute(self, sequences: Sequence[str]) -> Tensor:
        backbone, device = self._backbone, self.runtime.device
        layout = SiteLayout.of(sequences)
        text = "".join(sequences)
        pieces = [
            Piece(*(int(start) + bound for bound in piece))
            for start, sequence in zip(layout.starts, sequences, strict=True)
            for piece in split_protein(len(sequence), backbone.chunk, backbone.overlap)
        ]
        result = torch.empty(
            len(layout.offsets), self.width, dtype=self.runtime.dtype, device=device
        )
        for batch in _batches(pieces, _BATCH_TOKENS[device.type]):
            starts, _, keep_from, keep_to = np.array(batch).T
            first, last = np.searchsorted(layout.offsets, [keep_from, keep_to])
            sites = np.concatenate([np.arange(*span) for span in zip(first, last, strict=True)])
            rows = np.repeat(np.arange(len(batch)), last - first)
            tokens = layout.offsets[sites] - starts[rows] + self._encoder.first_residue
            index = torch.from_numpy(np.stack([sites, rows, tokens])).to(device, non_blocking=True)
            states = self._encoder([text[piece.start : piece.end] for piece in batch])
            vectors = [state[index[1], index[2]] for state in states]
            if backbone.normalized:
                vectors = [F.layer_norm(vector, vector.shape[1:]) for vector in vectors]
            result[index[0]] = torch.cat(vectors, 1)
        return result


def _batches(pieces: Sequence[Piece], budget: int) -> Iterator[list[Piece]]:
    batch: list[Piece] = []
    longest = 0
    for piece in sorted(pieces, key=lambda piece: piece.start - piece.end):
        length = piece.end - piece.start
        if batch and (longest * (len(batch) + 1) > budget or length < _LEAST_FILL * longest):
            yield batch
            batch = []
        longest = longest if batch else length
        batch.append(piece)
    if batch:
        yield batch
