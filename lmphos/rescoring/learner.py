"""A score learnt from targets and decoys, with no match known to be right.

If s is the log of how much likelier a match is to be right than to be a decoy, and there are r
wrong targets for each decoy, then

    P(target | features) = (exp(s) + r) / (exp(s) + r + 1).

s is linear in the features, and is fitted together with r by maximum likelihood. That needs no
first guess at which targets are right, so it cannot get stuck at the engine's own threshold.
"""

import numpy as np
from numpy.typing import NDArray

from lmphos.columns.arrays import Flags, Floats, Indexes

_RIDGE = 3.0
_MOST_TRAINING_ROWS = 200_000


def cross_validated_scores(
    matrix: NDArray[np.float32], is_decoy: Flags, folds: Indexes, competes: Flags
) -> Floats:
    """Each row's s, from a fit to the competing rows of the other folds."""
    scores = np.empty(len(matrix))
    for fold in np.unique(folds):
        training = np.flatnonzero(competes & (folds != fold))
        training = training[:: len(training) // _MOST_TRAINING_ROWS + 1]
        slopes, intercept = _fit(matrix[training], ~is_decoy[training])
        scores[folds == fold] = matrix[folds == fold] @ slopes + intercept
    return scores


def _fit(matrix: NDArray[np.float32], is_target: Flags) -> tuple[Floats, float]:
    from scipy.optimize import minimize

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        slopes, (intercept, log_r) = parameters[:-2], parameters[-2:]
        s = (matrix @ slopes.astype(np.float32)).astype(np.float64) + intercept
        target = np.logaddexp(s, log_r)
        either = np.logaddexp(target, 0)
        surprise, right = np.exp(target - either) - is_target, np.exp(s - target)
        by_s = surprise * right
        gradient = np.r_[by_s.astype(np.float32) @ matrix, by_s.sum(), (surprise - by_s).sum()]
        penalized = np.r_[slopes, 0, log_r]
        loss = either.sum() - target[is_target].sum() + _RIDGE / 2 * penalized @ penalized
        return loss, gradient + _RIDGE * penalized

    start = np.zeros(matrix.shape[1] + 2)
    options = {"maxiter": 200, "ftol": 1e-7}
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options).x
    return best[:-2], best[-2]
