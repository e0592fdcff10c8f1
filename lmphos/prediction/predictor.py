"""The engine that every model runs on: proteins in, rows of the Predictions table out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray

from lmphos.errors import ModelError
from lmphos.files.sequence_cache import SequenceCache
from lmphos.prediction.batching import BatchRunner, grouped
from lmphos.prediction.lookup import site_columns
from lmphos.prediction.models.card import Calibration, Model, apply_calibration
from lmphos.prediction.models.catalog import CPU_ONLY, load_scorer
from lmphos.prediction.models.scorer import Runtime
from lmphos.prediction.workload import Workload
from lmphos.progress import progress
from lmphos.proteins.protein import Protein
from lmphos.proteins.sites import SiteLayout, has_site
from lmphos.schemas.predictions import PREDICTIONS, WINDOW_FLANK
from lmphos.version import __version__

_PART_RESIDUES = 1_000_000  # one Parquet row group, and the most that is in memory at once
_MOST_AWAITED = 50_000  # sequences kept for their repeats; further ones are computed again


class Predictor:
    def __init__(
        self, model: Model, organism: str, runtime: Runtime, cache: Path | None = None
    ) -> None:
        card = model.card
        if card.architecture in CPU_ONLY:
            runtime = replace(runtime, device=torch.device("cpu"), precision="fp32")
        self.model, self.organism, self.runtime = model, organism, runtime
        self._scorer = scorer = load_scorer(model, organism, runtime)
        self._run = BatchRunner(
            self._compute, scorer.batch_residues, runtime, getattr(scorer, "max_workers", None)
        )
        # A model trained on balanced classes also reports its own, uncorrected score.
        self._score_column: str | None = card.settings.get("score_column")
        self.schema = PREDICTIONS
        if self._score_column:
            self.schema = PREDICTIONS.append(pa.field(self._score_column, pa.float32()))
        identity = [__version__, card.weights_sha256, card.settings, organism, runtime.precision]
        self._cache = SequenceCache(cache, identity, np.float32) if cache else None

    @property
    def provenance(self) -> dict[str, Any]:
        return {
            "model": self.model.card.name,
            "weights_sha256": self.model.card.weights_sha256,
            "organism": self.organism,
            "precision": self.runtime.precision,
            "device": self.runtime.device.type,
        }

    def logits(self, sequences: Sequence[str]) -> NDArray[np.float32]:
        """Uncalibrated, one for each site."""
        done, total, found = 0, sum(map(len, sequences)), {}
        with progress("Predicting") as report:
            for sequence, logits in self._each_distinct(sequences):
                found[sequence] = logits
                report(done := done + len(sequence), total)
        return np.concatenate([found[sequence] for sequence in sequences])

    def table(self, proteins: Sequence[Protein]) -> pa.Table:
        parts = self.parts(proteins, Workload.of(proteins))
        return pa.concat_tables([self.schema.empty_table(), *parts])

    def parts(self, proteins: Iterable[Protein], workload: Workload) -> Iterator[pa.Table]:
        """Rows in the proteins' order, a row group at a time."""
        awaited: dict[str, NDArray[np.float32]] = {}
        comes_again, n_done = iter(workload.comes_again.tobytes()), 0
        with progress("Predicting") as report:
            for group in grouped(proteins, lambda protein: len(protein.sequence), _PART_RESIDUES):
                sequences = [protein.sequence for protein in group]
                found = {s: awaited.pop(s) for s in sequences if s in awaited}
                done = n_done
                for sequence, logits in self._each_distinct(s for s in sequences if s not in found):
                    found[sequence] = logits
                    report(done := done + len(sequence), workload.n_residues)
                yield self._rows(group, np.concatenate([found[s] for s in sequences]))
                n_done += sum(map(len, sequences))
                # The last of a sequence's proteins in this group has the say.
                for sequence, again in dict(zip(sequences, comes_again, strict=False)).items():
                    if again and len(awaited) < _MOST_AWAITED:
                        awaited[sequence] = found[sequence].copy()

    def _each_distinct(self, sequences: Iterable[str]) -> Iterator[tuple[str, NDArray[np.float32]]]:
        missing = []
        for sequence in dict.fromkeys(sequences):
            if not has_site(sequence):
                yield sequence, np.empty(0, np.float32)
            elif self._cache and (cached := self._cache.get(sequence)) is not None:
                yield sequence, cached
            else:
                missing.append(sequence)
        for sequence, logits in self._run(missing):
            if self._cache:
                self._cache.put(sequence, logits)
            yield sequence, logits

    def _compute(self, batch: Sequence[str]) -> NDArray[np.float32]:
        logits = self._scorer.logits(batch)
        if not np.isfinite(logits).all():
            raise ModelError(f"{self.model.card.name} gave a score that is not a number")
        return logits

    def _rows(self, proteins: Sequence[Protein], logits: NDArray[np.float32]) -> pa.Table:
        layout = SiteLayout.of([protein.sequence for protein in proteins], WINDOW_FLANK)
        residues = layout.residues
        calibration = self.model.card.calibration[self.organism]
        columns = [
            *site_columns(proteins, layout),
            *apply_calibration(calibration, logits, residues),
        ]
        if self._score_column:
            columns.append(Calibration().probability(logits))
        return pa.table(columns, schema=self.schema)
