"""The chance that a site is false, and q-values from it. docs/methods/sites.md has the formulas."""

import numpy as np

from lmphos.columns.arrays import Floats, Indexes, min_by

# The share of a site's spectra that show a phosphate on it, and how common each share is.
# A tenth or less is what misleading spectra give, so those shares count as a false site.
_SHARES = np.array([0.0002, 0.03, 0.1, 0.3, 0.6, 0.9, 0.9998])
_WEIGHTS = np.array([0.48, 0.015, 0.005, 0.03, 0.03, 0.04, 0.40])
_IS_FALSE = _SHARES <= 0.1
N_SHARES = len(_SHARES)
# A site may be at most this many times as doubtful as its q-value says.
_LOCAL_CAP = 10


def error_probabilities(q_values: Floats) -> Floats:
    """Each PSM's chance of being wrong: the slope of wrong PSMs (q · n) against accepted ones (n).

    Neighbouring steps are pooled until the slope never falls.
    """
    from scipy.optimize import isotonic_regression

    levels, step, sizes = np.unique(q_values, return_inverse=True, return_counts=True)
    slopes = np.diff(levels * np.cumsum(sizes), prepend=0) / sizes
    return isotonic_regression(slopes, weights=sizes).x.clip(0, 1)[step]


def identification_errors(
    peptide: Indexes, psm_errors: Floats, n_false: float, n_peptides: int
) -> Floats:
    """For each peptide, the chance that all its PSMs are wrong, given that of each PSM.

    odds = scale · (the best PSM's odds + a floor) / PSMs³, with the scale at which the false
    peptides hold the `n_false` wrong PSMs. True PSMs pile up on the same peptides as runs are
    added, and wrong ones scatter, so a peptide seen once grows more doubtful.
    """
    counts = np.bincount(peptide, minlength=n_peptides)
    errors = np.zeros(n_peptides)
    if n_false > 0 and len(peptide):
        seen = counts > 0
        best = min_by(peptide, psm_errors, n_peptides)[seen].clip(max=0.9)
        odds = (best / (1 - best) + 0.02 * n_false / len(peptide)) / counts[seen].astype(float) ** 3
        low, high = -20.0, 60.0
        for _ in range(30):
            scale = (low + high) / 2
            chance = odds / (odds + np.exp(-scale))
            low, high = (scale, high) if chance @ counts[seen] < n_false else (low, scale)
        errors[seen] = chance
    return errors


def add_spectra(log_likelihoods: Floats, columns: Indexes, probabilities: Floats) -> None:
    """Add each spectrum to its site's column, which has a row for each share."""
    for row, share in zip(log_likelihoods, _SHARES, strict=True):
        np.add.at(row, columns, np.log(1 - share + (2 * share - 1) * probabilities))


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
