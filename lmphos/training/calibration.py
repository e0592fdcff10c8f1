"""From a model's logits on validation proteins to its probabilities and threshold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lmphos.errors import InputError
from lmphos.prediction.models.card import Calibration
from lmphos.training.labels import LabelledProtein, joined_targets
from lmphos.training.metrics import matthews

# With fewer known sites than this, a slope is mostly noise, and only the intercept is fitted.
_LEAST_FOR_SLOPE = 50
_LEAST_SLOPE = 0.05
# MCC is flat near its peak, so the middle of the plateau carries over better than its very top.
_PLATEAU = 0.98


def calibrate(
    logits: NDArray[np.float32], proteins: Sequence[LabelledProtein]
) -> dict[str, Calibration]:
    """For "ST" and "Y". A group without both classes is left out."""
    targets, layout = joined_targets(proteins)
    is_y = layout.residues == ord("Y")
    fitted = {}
    for group, chosen in (("ST", ~is_y), ("Y", is_y)):
        known = chosen & ~np.isnan(targets)
        if 0 < targets[known].sum() < known.sum():
            fitted[group] = _fit(logits[known].astype(np.float64), targets[known] > 0)
    if not fitted:
        raise InputError("the validation proteins hold no site, or nothing but sites")
    return fitted


def without_positives(
    like: Calibration, logits: NDArray[np.float32], n_labelled: int
) -> Calibration:
    """For a residue that is labelled but never a site: a mean probability of 1 / (n + 2)."""
    intercept = _intercept(like.slope * logits.astype(np.float64), 1 / (n_labelled + 2))
    return replace(like, intercept=intercept)


def _fit(logits: NDArray[np.float64], is_site: NDArray[np.bool_]) -> Calibration:
    slope = 1.0
    if is_site.sum() >= _LEAST_FOR_SLOPE:
        from sklearn.linear_model import LogisticRegression

        slope = float(LogisticRegression().fit(logits[:, None], is_site).coef_[0, 0])
    slope = max(slope, _LEAST_SLOPE)
    calibration = Calibration(slope, _intercept(slope * logits, float(is_site.mean())))

    order = np.argsort(-logits)
    true = np.cumsum(is_site[order]).astype(np.float64)
    false = np.arange(1, len(true) + 1) - true
    mcc = matthews(true, false, true[-1], false[-1])
    plateau = np.flatnonzero(mcc >= mcc.max() * _PLATEAU)
    last_called = plateau[len(plateau) // 2]
    around = calibration.probability(logits[order][last_called : last_called + 2])
    return replace(calibration, threshold=float(around.mean()))


def _intercept(scaled: NDArray[np.float64], share: float) -> float:
    """The one at which the mean probability is `share`; that is also the most likely one."""
    from scipy.optimize import brentq
    from scipy.special import expit

    reach = np.abs(scaled).max() + 50
    return float(brentq(lambda shift: expit(scaled + shift).mean() - share, -reach, reach))
