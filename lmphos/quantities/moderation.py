"""Moderated variances (Smyth 2004), p-values and q-values."""

import numpy as np
from scipy import special

from lmphos.columns.arrays import Floats

_LEAST_SHARE = 1e-5  # of the median variance, since a variance of 0 has no logarithm


def moderated_variances(squares: Floats, freedom: Floats) -> tuple[Floats, Floats]:
    """Each site's posterior variance and degrees of freedom. NaN if no site has a residual."""
    has_residual = freedom > 0
    if not has_residual.any():
        return np.full((2, len(freedom)), np.nan)  # type: ignore[return-value]
    squares = np.where(has_residual & (squares > 1e-22), squares, 0)  # below that it is rounding
    prior, prior_freedom = _prior(
        squares[has_residual] / freedom[has_residual], freedom[has_residual]
    )
    total = np.minimum(freedom + prior_freedom, freedom.sum())
    if np.isinf(prior_freedom):
        return np.full(len(freedom), prior), total
    with np.errstate(invalid="ignore"):
        variances = (squares + prior_freedom * prior) / (freedom + prior_freedom)
    return np.where(variances > 0, variances, np.nan), total


def _prior(variances: Floats, freedom: Floats) -> tuple[float, float]:
    """The scaled F distribution whose logarithm has the mean and variance of these."""
    if len(variances) == 1:
        return float(variances[0]), 0.0
    variances = np.maximum(variances, _LEAST_SHARE * (np.median(variances) or 1.0))
    halves, kinds = np.unique(freedom / 2, return_inverse=True)
    logs = np.log(variances) + (np.log(halves) - special.digamma(halves))[kinds]
    excess = logs.var(ddof=1) - special.polygamma(1, halves)[kinds].mean()
    if excess <= 0:
        return float(variances.mean()), np.inf
    half = _inverse_trigamma(float(excess))
    return float(np.exp(logs.mean() + special.digamma(half) - np.log(half))), 2 * half


def _inverse_trigamma(target: float) -> float:
    """By bisection on the logarithm: the function falls steadily."""
    low, high = -20.0, 45.0
    for _ in range(64):
        middle = (low + high) / 2
        low, high = (middle, high) if special.zeta(2, np.exp(middle)) > target else (low, middle)
    return float(np.exp(low))


def two_sided_p_values(t: Floats, freedom: Floats) -> Floats:
    return 2 * special.stdtr(freedom, -abs(t))


def benjamini_hochberg(p_values: Floats) -> Floats:
    """NaN takes no part, and gets NaN."""
    tested = np.flatnonzero(~np.isnan(p_values))
    order = tested[np.argsort(-p_values[tested])]
    q_values = np.full(len(p_values), np.nan)
    ranks = np.arange(len(order), 0, -1)
    q_values[order] = np.minimum.accumulate(p_values[order] * len(order) / ranks)
    return q_values
