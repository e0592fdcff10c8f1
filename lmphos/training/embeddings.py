"""Embeddings of the training proteins, kept on disk: they take hours, and far outgrow memory."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from lmphos.inference.batching import BatchRunner
from lmphos.inference.cache import SequenceCache
from lmphos.models.backbones import Backbone, Embedder, embedding_width
from lmphos.models.scorer import Runtime
from lmphos.progress import progress
from lmphos.proteins.sites import count_sites

_BATCH_RESIDUES = 6144


class EmbeddingStore:
    def __init__(
        self, backbone: Backbone, runtime: Runtime, folder: Path, model_folder: Path | None = None
    ) -> None:
        self.backbone, self._runtime, self._model_folder = backbone, runtime, model_folder
        self._cache = SequenceCache(folder, [asdict(backbone), runtime.precision], np.float16)
        self.width = embedding_width(backbone, model_folder)

    def fill(self, sequences: Iterable[str]) -> None:
        missing = [s for s in dict.fromkeys(sequences) if count_sites(s) and s not in self._cache]
        done, total = 0, sum(map(len, missing))
        if not missing:
            return
        run = BatchRunner(self._embed, _BATCH_RESIDUES, self._runtime, self._embedder.max_workers)
        with progress("Embedding") as report:
            for sequence, rows in run(missing):
                self._cache.put(sequence, rows)
                report(done := done + len(sequence), total)

    def get(self, sequence: str) -> NDArray[np.float16]:
        """A (site, width) array."""
        stored = self._cache.get(sequence)
        if stored is None:
            stored = self._embed([sequence])
            self._cache.put(sequence, stored)
        return stored.reshape(-1, self.width)

    def tensor(self, sequences: Sequence[str]) -> torch.Tensor:
        joined = np.concatenate([self.get(sequence) for sequence in sequences])
        return torch.from_numpy(joined).to(self._runtime.device)

    @cached_property
    def _embedder(self) -> Embedder:
        return Embedder(self.backbone, self._runtime, self._model_folder)

    def _embed(self, sequences: Sequence[str]) -> NDArray[np.float16]:
        return self._embedder(sequences).half().cpu().numpy()
