"""The chance that a site is false, and q-values from it. docs/methods/sites.md has the formulas."""

import numpy as np

from lmphos.tables.arrays import Floats, Indexes, min_by

# The share of a site's spectra that show a phosphate on it, and how common each share is.
# A tenth or less is what misleading spectra give, so those shares count as a false site.
_SHARES = np.array([0.001, 0.03, 0.1, 0.3, 0.6, 0.9, 0.999])
_WEIGHTS = np.array([0.46, 0.03, 0.01, 0.03, 0.03, 0.04, 0.40])
_IS_FALSE = _SHARES <= 0.1
# A site may be at most this many times as doubtful as its q-value says.
_LOCAL_CAP = 10


def identification_errors(
    peptide: Indexes, q_values: Floats, n_false: float, n_peptides: int
) -> Floats:
    """For each peptide, the chance that all its PSMs are wrong, given each PSM's q-value.

    odds = scale · (best q-value + a floor) / PSMs³, with the scale at which the false peptides
    hold the `n_false` wrong PSMs. True PSMs pile up on the same peptides as runs are added, and
    wrong ones scatter, so a peptide seen once grows more doubtful.
    """
    counts = np.bincount(peptide, minlength=n_peptides)
    errors = np.zeros(n_peptides)
    if n_false > 0 and len(peptide):
        seen = counts > 0
        best = min_by(peptide, q_values, n_peptides)[seen]
        odds = (best + 0.1 * n_false / len(peptide)) / counts[seen].astype(float) ** 3
        low, high = -20.0, 60.0
        for _ in range(30):
            scale = (low + high) / 2
            chance = odds / (odds + np.exp(-scale))
            low, high = (scale, high) if chance @ counts[seen] < n_false else (low, scale)
        errors[seen] = chance
    return errors


def share_log_likelihoods(groups: Indexes, probabilities: Floats, size: int) -> Floats:
    """A row for each share, a column for each group of spectra. Groups' columns can be added."""
    return np.array(
        [
            np.bincount(groups, np.log(1 - share + (2 * share - 1) * probabilities), size)
            for share in _SHARES
        ]
    )


def localization_errors(log_likelihoods: Floats, best_probability: Floats) -> Floats:
    """The chance that the phosphate was never here, given all the spectra that could show it.

    Spectra of one peptide tend to err alike, so many are never surer than the best one.
    """
    joint = _WEIGHTS[:, None] * np.exp(log_likelihoods - log_likelihoods.max(axis=0))
    return np.maximum(joint[_IS_FALSE].sum(axis=0) / joint.sum(axis=0), 1 - best_probability)


def q_values(errors: Floats, group_errors: Floats) -> Floats:
    """For each site, the mean error of the site groups at least as good. NaN is no estimate."""
    ranked = np.sort(group_errors[~np.isnan(group_errors)])
    means = np.r_[np.nan, np.cumsum(ranked) / np.arange(1, len(ranked) + 1)]
    return np.maximum(means[np.searchsorted(ranked, errors, "right")], errors / _LOCAL_CAP)
