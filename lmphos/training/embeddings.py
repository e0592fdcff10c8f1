"""Embeddings of the training proteins, kept on disk: they take hours, and far outgrow memory."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from lmphos.prediction.batching import BatchRunner
from lmphos.prediction.models.backbones import Embedder
from lmphos.progress import progress
from lmphos.proteins.sites import count_sites

_BATCH_RESIDUES = 6144


def fill_cache(embedder: Embedder, sequences: Iterable[str]) -> None:
    """Embed what the cache lacks, on every core."""
    assert embedder.cache

    def embed(batch: Sequence[str]) -> NDArray[np.float32]:
        return np.empty((len(embedder(batch)), 0), np.float32)  # the vectors stay on disk

    missing = [s for s in dict.fromkeys(sequences) if count_sites(s) and s not in embedder.cache]
    done, total = 0, sum(map(len, missing))
    run = BatchRunner(embed, _BATCH_RESIDUES, embedder.runtime, embedder.max_workers)
    with progress("Embedding") as report:
        for sequence, _ in run(missing):
            report(done := done + len(sequence), total)
