"""One search's new scores and q-values, or the reason to keep the engine's."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, Floats, Indexes, flags_of, numbers_of
from lmphos.columns.frames import group
from lmphos.rescoring.elution import elution_errors
from lmphos.rescoring.features import design_matrix, engine_features, leaking
from lmphos.rescoring.learner import cross_validated_scores
from lmphos.rescoring.prior import uniform_by_peptide
from lmphos.searches.fdr import q_values
from lmphos.searches.psms import count_phosphates, is_eligible, spectrum_numbers
from lmphos.searches.summaries import FileSummary

FEWEST_DECOYS = 100
_FOLDS = 3
_LEAST_GAIN = 0.01  # always taking the better of two equal rankings would add false matches
_CONFIDENT = 0.01


@dataclass(frozen=True)
class Ranking:
    """`score` and `q_value` are None where the engine's stand."""

    reason: str
    score: Floats | None = None
    q_value: Floats | None = None
    elution_error: Floats | None = None
    unfair_features: list[str] = field(default_factory=list)


class Search:
    """PSMs as their engine ranked them, in `score` and `q_value`. `file` is any of their files."""

    def __init__(self, file: FileSummary, psms: pa.Table) -> None:
        self.file, self.psms = file, psms
        self.is_decoy = flags_of(psms["is_decoy"])
        self.is_phospho = count_phosphates(psms) > 0
        self.q_value = numbers_of(psms["q_value"])
        # Each spectrum's best hit. Lower hits are mostly its isomers, and are not re-ranked.
        self.competes = flags_of(pc.is_null(psms["set_aside"])) & ~np.isnan(self.q_value)

    @cached_property
    def score(self) -> Floats:
        """The engine's order: by q-value, which may rest on more than `score`, then by score."""
        keys = pl.DataFrame({"q_value": -self.q_value, "score": numbers_of(self.psms["score"])})
        ranks = keys.fill_nan(-np.inf).to_struct().rank("dense")
        return ranks.cast(pl.Float64).to_numpy()

    def obstacle(self, fdr: float) -> str | None:
        """Why nothing can be learnt from this search, if so."""
        decoys, targets = self.competes & self.is_decoy, self.competes & ~self.is_decoy
        n_decoys = (decoys & self.is_phospho).sum()
        if self.file.is_dia:
            return "it is a DIA report"
        if self.file.is_filtered or not (self.q_value[targets] > fdr).any():
            return "it was already filtered, which leaves too few decoys and rejected matches"
        if n_decoys < FEWEST_DECOYS:
            return f"too few decoys: {n_decoys} with a phosphate, where {FEWEST_DECOYS} are needed"
        if decoys.sum() < np.nanmax(self.q_value[targets]) * targets.sum() / 2:
            return "it holds far fewer decoys than its q-values imply"
        return None

    def rescore(self, prior: Floats, fdr: float, seed: int) -> Ranking:
        by_engine = self.q_values(self.score)
        folds = self._folds(seed)
        elution = elution_errors(self.psms, ~self.is_decoy & (by_engine <= _CONFIDENT), folds)
        score, unfair = self._learn(prior, elution, folds)
        q_value = self.q_values(score)
        too_lenient = self._lets_in_false_phosphopeptides(fdr)
        kept = np.maximum(by_engine, self.q_value) if too_lenient else self.q_value
        before = max(self.n_phospho(by_engine, fdr), self.n_phospho(kept, fdr))
        after = self.n_phospho(q_value, fdr)
        if after > before * (1 + _LEAST_GAIN):
            return Ranking("", score, q_value, elution, unfair)
        reason = f"no gain: {after:,} phospho-PSMs against the engine's {before:,}"
        if too_lenient:
            reason += "; its q-values were too low for phosphopeptides, and were computed again"
        return Ranking(reason, None, kept if too_lenient else None, elution, unfair)

    def q_values(self, score: Floats) -> Floats:
        """Phosphopeptides compete among themselves, and so do the rest."""
        score = np.where(self.competes, score, np.nan)
        q = np.empty(len(score))
        for rows in (self.is_phospho, ~self.is_phospho):
            q[rows] = q_values(score[rows], self.is_decoy[rows])
        return q

    def accepted(self, q_value: Floats, fdr: float) -> Flags:
        return self.competes & is_eligible(self.psms) & (q_value <= fdr)

    def n_phospho(self, q_value: Floats, fdr: float) -> int:
        return int((self.is_phospho & ~self.is_decoy & (q_value <= fdr)).sum())

    def _folds(self, seed: int) -> Indexes:
        """By spectrum, and by its best peptide: a repeated decoy must not teach its own model."""
        order = np.argsort(-self.score, kind="stable")
        spectrum, first = group(spectrum_numbers(self.psms)[order])
        draws = uniform_by_peptide(self.psms["peptide"].take(order[first]), f"folds {seed}")
        folds = np.empty(len(order), np.int64)
        folds[order] = (draws * _FOLDS).astype(np.int64)[spectrum]
        return folds

    def _learn(self, prior: Floats, elution: Floats, folds: Indexes) -> tuple[Floats, list[str]]:
        from scipy.special import ndtri

        features = engine_features(self.psms) | {
            "engine score": numbers_of(self.psms["score"]),
            "charge": numbers_of(self.psms["charge"]),
            "peptide length": numbers_of(pc.binary_length(self.psms["peptide"])),
            "elution error": elution,
            "size of elution error": abs(elution),
            "prior": np.nan_to_num(prior, nan=0.5),
        }
        competing = {name: values[self.competes] for name, values in features.items()}
        unfair = leaking(competing, self.score[self.competes], self.is_decoy[self.competes])
        fair = {name: values for name, values in features.items() if name not in unfair}
        normal_prior = np.clip(ndtri(fair.pop("prior", 0.5)), -3, 3) * self.is_phospho
        matrix = design_matrix(
            [self.score, *fair.values()], [normal_prior, self.is_phospho.astype(float)]
        )
        return cross_validated_scores(matrix, self.is_decoy, folds, self.competes), unfair

    def _lets_in_false_phosphopeptides(self, fdr: float) -> bool:
        """Whether the engine's threshold passes more phospho decoys than chance can explain."""
        passing = self.competes & ~self.is_decoy & (self.q_value <= fdr)
        threshold = self.score[passing].min(initial=np.inf)
        decoys = self.competes & self.is_decoy & self.is_phospho & (self.score >= threshold)
        allowed = fdr * (passing & self.is_phospho).sum()
        return decoys.sum() > allowed + 3 * np.sqrt(allowed + 1)
