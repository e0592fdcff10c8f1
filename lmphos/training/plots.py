"""ROC, precision-recall and calibration curves, as one figure."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from lmphos.training.metrics import ScoredSites


def draw_curves(curves: Mapping[str, ScoredSites], title: str, path: Path, kind: str) -> None:
    """`kind` is an image format, such as png, svg or pdf."""
    figure = Figure(figsize=(12, 4), layout="constrained")
    figure.suptitle(title, parse_math=False)
    roc, precision_recall, calibration = figure.subplots(1, 3)
    for label, sites in curves.items():
        metrics = sites.metrics()
        true, false = sites.counts_above()
        recall = true / true[-1]
        roc.plot([0, *false / false[-1]], [0, *recall], label=f"{label}: AUC {metrics['auc']:.3f}")
        precision_recall.step(
            recall, true / (true + false), label=f"{label}: AUPR {metrics['aupr']:.3f}"
        )
        counts, stated, found = (
            np.bincount(sites.bins(), weights)
            for weights in (None, sites.probability, sites.is_site)
        )
        used = counts > 0
        calibration.plot(
            stated[used] / counts[used],
            found[used] / counts[used],
            "o-",
            label=f"{label}: error {metrics['calibration_error']:.3f}",
        )
    roc.set(xlabel="False positive rate", ylabel="Recall")
    precision_recall.set(xlabel="Recall", ylabel="Precision")
    calibration.set(xlabel="Mean probability", ylabel="Share of known sites")
    for axes in (roc, calibration):
        axes.plot([0, 1], [0, 1], ":", color="grey")
    for axes in (roc, precision_recall, calibration):
        axes.set(xlim=(0, 1), ylim=(0, 1.01))
        axes.legend(frameon=False)
    figure.savefig(path, format=kind, dpi=100)
