"""The stored SVMs at work.

Settings: `residues` gives, for each of S, T and Y, the `classifier` that scores it and the `slope`
and `intercept` that turn its decision values into log odds. Weights: the arrays of each
`Classifier`, named as in `S.support`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from lmphos.prediction.models.card import Model
from lmphos.prediction.models.gao2009.disorder import load_disorder
from lmphos.prediction.models.gao2009.features import (
    Neighbours,
    Windows,
    describe_sites,
    feature_matrix,
)
from lmphos.prediction.models.scorer import Runtime
from lmphos.proteins.sites import SITE_RESIDUES

GAMMA = 1.0
COST = 10.0

_BLOCK_PAIRS = 1 << 19


class Classifier(NamedTuple):
    positives: Windows
    negatives: Windows
    support: NDArray[np.float64]  # the features of the support vectors
    coefficients: NDArray[np.float64]


def kernel_sums(
    features: NDArray[np.float64], support: NDArray[np.float64], coefficients: NDArray[np.float64]
) -> NDArray[np.float64]:
    """An RBF SVM's decision values, less its intercept.

    In double precision, since thousands of large terms nearly cancel: in single precision a site's
    score would depend on its batch.
    """
    # exp(-g|x - s|^2) = exp(-g|x|^2) exp(2g x.s) exp(-g|s|^2) leaves one product and one power for
    # each pair; torch's powers of 2 are the fastest. Features are at most about 1: none overflows.
    weights = torch.from_numpy(coefficients * np.exp(-GAMMA * (support**2).sum(1)))
    vectors = torch.from_numpy(np.ascontiguousarray(2 * GAMMA / np.log(2) * support.T))
    step = max(1, _BLOCK_PAIRS // len(support))
    sums = torch.empty(len(features), dtype=torch.float64)
    for block, out in zip(torch.from_numpy(features).split(step), sums.split(step), strict=True):
        torch.mv((block @ vectors).exp2_(), weights, out=out)
    return sums.numpy() * np.exp(-GAMMA * (features**2).sum(1))


class GaoScorer:
    """Runs on the CPU, in its own precision, whatever the runtime."""

    batch_residues = 16_384

    def __init__(self, model: Model, organism: str, runtime: Runtime) -> None:
        self._disorder = load_disorder()
        self._residues = model.card.settings["residues"]
        weights = model.weights()
        self._classifiers = {}
        for name in {self._residues[residue]["classifier"] for residue in SITE_RESIDUES}:
            arrays = Classifier(*(weights[f"{name}.{field}"] for field in Classifier._fields))
            self._classifiers[name] = arrays, Neighbours(arrays.positives, arrays.negatives)

    def logits(self, sequences: Sequence[str]) -> NDArray[np.float32]:
        sites = describe_sites(sequences, self._disorder)
        logits = np.empty(len(sites.windows), np.float32)
        for residue in SITE_RESIDUES:
            use, chosen = self._residues[residue], sites.centred_on(residue)
            classifier, neighbours = self._classifiers[use["classifier"]]
            features = feature_matrix(sites.take(chosen), neighbours)
            values = kernel_sums(features, classifier.support, classifier.coefficients)
            logits[chosen] = use["slope"] * values + use["intercept"]
        return logits
