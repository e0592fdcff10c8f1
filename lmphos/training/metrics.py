"""Accuracy of probabilities against labels, with intervals from resampling whole proteins."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

METRICS = ("auc", "aupr", "mcc", "precision", "recall", "f1", "brier", "calibration_error")
RESIDUE_GROUPS = ("S", "T", "S/T", "Y")
N_BINS = 10

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class ScoredSites:
    """Labelled sites, best first.

    The metrics are those of scikit-learn, which the tests check. They are written here so that one
    sort serves every resample.
    """

    is_site: Floats
    probability: Floats
    predicted: Floats
    protein: NDArray[np.int64]
    residue: NDArray[np.uint8]

    @classmethod
    def of(
        cls,
        targets: NDArray,
        probability: NDArray,
        predicted: NDArray,
        protein: NDArray,
        residue: NDArray,
    ) -> "ScoredSites":
        known = np.flatnonzero(~np.isnan(targets))
        order = known[np.argsort(-probability[known], kind="stable")]
        numbers = (values[order].astype(np.float64) for values in (targets, probability, predicted))
        return cls(*numbers, protein[order], residue[order])  # type: ignore[call-arg,arg-type]

    def where(self, chosen: NDArray[np.bool_]) -> "ScoredSites":
        return ScoredSites(*(values[chosen] for values in vars(self).values()))

    def by_residue(self) -> Iterator[tuple[str, "ScoredSites"]]:
        """Each of `RESIDUE_GROUPS` that has both classes."""
        for group in RESIDUE_GROUPS:
            sites = self.where(np.isin(self.residue, list(group.encode())))
            if 0 < sites.is_site.sum() < len(sites.is_site):
                yield group, sites

    def counts_above(self, weights: Floats | float = 1.0) -> tuple[Floats, Floats]:
        """True and false positives at each distinct threshold, from the highest."""
        ends = np.diff(self.probability, append=-1.0) != 0
        positive = self.is_site * weights
        return np.cumsum(positive)[ends], np.cumsum(weights - positive)[ends]

    def bins(self) -> NDArray[np.int64]:
        return np.minimum((self.probability * N_BINS).astype(np.int64), N_BINS - 1)

    def metrics(self, weights: Floats | None = None) -> dict[str, float]:
        weights = np.ones(len(self.is_site)) if weights is None else weights
        true, false = self.counts_above(weights)
        positives, negatives = true[-1], false[-1]
        total = positives + negatives
        new_true = np.diff(true, prepend=0)
        hits, called = (weights * self.predicted * self.is_site).sum(), weights @ self.predicted
        residual = weights * (self.probability - self.is_site)
        with np.errstate(invalid="ignore", divide="ignore"):
            values = (
                np.diff(false, prepend=0) @ (true - new_true / 2) / (positives * negatives),
                new_true @ (true / np.maximum(true + false, 1e-12)) / positives,
                matthews(hits, called - hits, positives, negatives),
                hits / called if called else 0.0,
                hits / positives,
                2 * hits / (called + positives),
                residual @ (self.probability - self.is_site) / total,
                np.abs(np.bincount(self.bins(), residual)).sum() / total,
            )
        return dict(zip(METRICS, map(float, values), strict=True))

    def resampled(self, resamples: int, seed: int) -> Floats:
        """A row of `METRICS` for each draw of whole proteins, whose sites are not independent."""
        proteins, owner = np.unique(self.protein, return_inverse=True)
        count = len(proteins)
        draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), resamples)
        return np.array([list(self.metrics(times[owner]).values()) for times in draws * 1.0])

    def intervals(self, resamples: int, seed: int) -> dict[str, list[float]]:
        """The low and high end of each metric's 95% interval."""
        ends = np.nanpercentile(self.resampled(resamples, seed), [2.5, 97.5], axis=0)
        return dict(zip(METRICS, ends.T.tolist(), strict=True))


def matthews(true: Floats, false: Floats, positives: Floats, negatives: Floats) -> Floats:
    """MCC from true and false positives and the class sizes; 0 where it is undefined."""
    called = true + false
    spread = np.sqrt(
        np.maximum(called * (positives + negatives - called) * positives * negatives, 0)
    )
    return (true * negatives - false * positives) / np.where(spread > 0, spread, np.inf)
