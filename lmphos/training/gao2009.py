"""Building `gao2009`: an SVM for each of S, T and Y, on its sites and as many other residues."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from lmphos.errors import InputError
from lmphos.prediction.batching import BatchRunner, torch_settings
from lmphos.prediction.models.card import Weights
from lmphos.prediction.models.card_records import (
    ClassifierRecord,
    Settings,
)
from lmphos.prediction.models.gao2009.disorder import load_disorder
from lmphos.prediction.models.gao2009.features import (
    Neighbours,
    Sites,
    Windows,
    disorder_means,
    feature_matrix,
    site_windows,
)
from lmphos.prediction.models.gao2009.scorer import COST, GAMMA, Classifier, GaoScorer, kernel_sums
from lmphos.prediction.models.scorer import Runtime
from lmphos.progress import progress
from lmphos.proteins.sites import SITE_RESIDUES
from lmphos.training.job import Job
from lmphos.training.labels import joined_targets

log = logging.getLogger(__name__)

# Of each class, for each residue. An SVM's training time grows with the square of the number.
MOST_WINDOWS = 15_000
LEAST_WINDOWS = 10


def fit(job: Job) -> tuple[Settings, Weights]:
    sequences = [protein.sequence for protein in job.training]
    targets, layout = joined_targets(job.training)
    windows = site_windows(sequences)
    generator = np.random.default_rng(job.seed)
    labels = {r: np.where(layout.residues == ord(r), targets, np.nan) for r in SITE_RESIDUES}
    drawn = {r: draw_balanced(windows, labels[r], MOST_WINDOWS, generator) for r in SITE_RESIDUES}
    richest = max(drawn, key=lambda residue: len(drawn[residue]))
    if len(drawn[richest]) < 2 * LEAST_WINDOWS:
        raise InputError(
            f"gao2009 needs {LEAST_WINDOWS} distinct sites, and as many other residues, on one of "
            f"S, T and Y in the training split; the most is {len(drawn[richest]) // 2}"
        )

    sites = Sites(windows, site_disorder(sequences, job.runtime))
    weights: Weights = {}
    scales = {}
    for residue, chosen in drawn.items():
        if len(chosen) < 2 * LEAST_WINDOWS:
            continue
        log.info("Fitting the SVM for %s on %s windows", residue, f"{len(chosen):,}")
        with torch_settings(job.runtime.threads, job.runtime):
            classifier, scales[residue] = _fit_classifier(sites.take(chosen))
        weights |= {f"{residue}.{name}": array for name, array in classifier._asdict().items()}

    residues: dict[str, ClassifierRecord] = {}
    for residue in SITE_RESIDUES:
        name = residue if residue in scales else richest
        if name != residue:
            log.warning("Too few %s sites for an SVM of their own: %s's serves", residue, name)
        # Each SVM saw equal classes. The real odds put S, T and Y on one scale.
        known = labels[residue] if (labels[residue] >= 0).any() else labels[name]
        log_odds = np.log(((known == 1).sum() + 0.5) / ((known == 0).sum() + 0.5))
        slope, intercept = scales[name]
        residues[residue] = {
            "classifier": name,
            "slope": slope,
            "intercept": intercept + float(log_odds),
        }
    return {"residues": residues}, weights


def draw_balanced(
    windows: Windows, targets: NDArray[np.floating], most: int, generator: np.random.Generator
) -> NDArray[np.int64]:
    """Random positives, then as many negatives, with no window twice.

    Isoforms and repeats hold copies of a window. If any copy is a site, the window is a positive.
    """
    labelled = np.concatenate([np.flatnonzero(targets == 1), np.flatnonzero(targets == 0)])
    keys = windows[labelled].view(f"V{windows.shape[1]}")[:, 0]
    distinct = labelled[np.unique(keys, return_index=True)[1]]
    classes = [distinct[targets[distinct] == target] for target in (1, 0)]
    size = min(most, *map(len, classes))
    return np.concatenate([generator.choice(members, size, replace=False) for members in classes])


def new_svm() -> SVC:
    return SVC(kernel="rbf", gamma=GAMMA, C=COST, cache_size=500)


def site_disorder(sequences: Sequence[str], runtime: Runtime) -> NDArray[np.float64]:
    """`disorder_means`, on every core."""
    run = BatchRunner(
        partial(disorder_means, disorder=load_disorder()),
        GaoScorer.batch_residues,
        replace(runtime, device=torch.device("cpu")),
    )
    distinct = list(dict.fromkeys(sequences))
    means = {}
    with progress("Predicting disorder") as report:
        for sequence, rows in run(distinct):
            means[sequence] = rows
            report(len(means), len(distinct))
    return np.concatenate([means[sequence] for sequence in sequences])


def _fit_classifier(sites: Sites) -> tuple[Classifier, tuple[float, float]]:
    """With the slope and intercept from its decision values to log odds. Positives come first."""
    positives, negatives = np.split(sites.windows, 2)
    features = feature_matrix(sites, Neighbours(positives, negatives))
    is_site = np.arange(len(features)) < len(positives)
    svm = new_svm().fit(features, is_site)
    support, coefficients = svm.support_vectors_, svm.dual_coef_[0]
    values = kernel_sums(features, support, coefficients)
    scale = LogisticRegression().fit(values[:, None] + svm.intercept_, is_site)
    slope = float(scale.coef_[0, 0])
    intercept = float(scale.intercept_[0] + slope * svm.intercept_[0])
    return Classifier(positives, negatives, support, coefficients), (slope, intercept)
