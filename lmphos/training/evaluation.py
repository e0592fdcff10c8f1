"""A model's accuracy on labelled proteins, as a table."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lmphos.prediction.models.card import Calibration, apply_calibration
from lmphos.training.labels import LabelledProtein, joined_targets
from lmphos.training.metrics import ScoredSites

RESAMPLES = 300


def score_sites(
    proteins: Sequence[LabelledProtein],
    logits: NDArray[np.float32],
    calibration: dict[str, Calibration],
) -> ScoredSites:
    targets, layout = joined_targets(proteins)
    probability, predicted = apply_calibration(calibration, logits, layout.residues)
    return ScoredSites.of(targets, probability, predicted, layout.owners, layout.residues)


def metrics_table(
    proteins: Sequence[LabelledProtein],
    sites: ScoredSites,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> pa.Table:
    """A row for each residue group: of all proteins, and of those that are marked `remote`."""
    remote = np.array([protein.remote for protein in proteins])[sites.protein]
    rows = []
    for subset, chosen in (("all", sites), ("remote", sites.where(remote))):
        for residues, group in chosen.by_residue():
            row: dict[str, object] = {
                "subset": subset,
                "residues": residues,
                "n_proteins": len(np.unique(group.protein)),
                "n_sites": len(group.is_site),
                "n_positive": int(group.is_site.sum()),
            }
            intervals = group.intervals(resamples, seed) if resamples else {}
            for name, value in group.metrics().items():
                row[name] = value
                if resamples:
                    row[f"{name}_low"], row[f"{name}_high"] = intervals[name]
            rows.append(row)
    return pa.Table.from_pylist(rows)


def brief_metrics(sites: ScoredSites) -> dict[str, dict[str, float]]:
    """For a model's card."""
    return {
        residues: {name: round(value, 4) for name, value in group.metrics().items()}
        for residues, group in sites.by_residue()
        if residues in ("S/T", "Y")
    }


def gain_over(new: ScoredSites, old: ScoredSites, seed: int) -> dict[str, float]:
    """AUC and AUPR of two models on the same sites, and a 95% interval for the gain in AUC."""
    gains = np.subtract(*(sites.resampled(RESAMPLES, seed)[:, 0] for sites in (new, old)))
    low, high = np.nanpercentile(gains, [2.5, 97.5])
    after, before = new.metrics(), old.metrics()
    values = {
        f"{name}_{when}": m[name]
        for name in ("auc", "aupr")
        for when, m in (("before", before), ("after", after))
    }
    return {
        key: round(float(v), 4)
        for key, v in (values | {"gain_low": low, "gain_high": high}).items()
    }
