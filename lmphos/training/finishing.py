"""From trained weights to a model with a card: calibrated on validation, reported on test."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lmphos.prediction.models.card import Calibration, Card, Model, Weights
from lmphos.prediction.predictor import Predictor
from lmphos.training.calibration import calibrate, without_positives
from lmphos.training.evaluation import brief_metrics, gain_over, score_sites
from lmphos.training.job import Job
from lmphos.training.labels import LabelledProtein, Labels, joined_targets
from lmphos.training.metrics import ScoredSites

log = logging.getLogger(__name__)

_MEANING = (
    "A probability is the share of known sites among residues with that score, in proteins with "
    "at least one known site. It follows the density of the labels, and Y is on a scale of its own."
)


def finish(card: Card, weights: Weights, labels: Mapping[str, Labels], job: Job) -> Card:
    """Scores come from the saved weights through the engine of `predict`, as a user's will."""
    blank = {organism: dict.fromkeys(("ST", "Y"), Calibration()) for organism in labels}
    draft = Model.save(job.folder / "draft", replace(card, calibration=blank), weights)
    predictors = {organism: Predictor(draft, organism, job.runtime) for organism in labels}
    validation = {organism: known.split("validation") for organism, known in labels.items()}
    logits = {organism: _logits(predictors[organism], validation[organism]) for organism in labels}
    fitted = {organism: calibrate(logits[organism], validation[organism]) for organism in labels}

    limits = [_MEANING]
    calibrations, metrics = {}, {}
    for organism, known in labels.items():
        calibration = calibrations[organism] = dict(fitted[organism])
        for group in {"ST", "Y"} - calibration.keys():
            calibration[group], basis = _stand_in(card, organism, group, fitted, validation, logits)
            limits.append(
                f"No {organism} validation site is on {group}: its scores rest on {basis}."
            )
            log.warning("%s", limits[-1])
        sites = score_sites(validation[organism], logits[organism], calibration)
        metrics[organism] = {"validation": brief_metrics(sites)}
        if test := known.split("test"):
            sites = score_sites(test, _logits(predictors[organism], test), calibration)
            metrics[organism]["test"] = brief_metrics(sites)
        for split, groups in metrics[organism].items():
            figures = (f"{g} AUC {m['auc']:.3f}, AUPR {m['aupr']:.3f}" for g, m in groups.items())
            log.info("%s, %s proteins: %s", organism, split, "; ".join(figures))

    about = card.about | {"metrics": metrics, "limits": limits}
    if job.start:
        about["against_start"] = _against_start(job, sites, test or validation[job.organism])
    return replace(card, calibration=calibrations, about=about)


def _logits(predictor: Predictor, proteins: Sequence[LabelledProtein]) -> NDArray[np.float32]:
    return predictor.logits([protein.sequence for protein in proteins])


def _stand_in(
    card: Card,
    organism: str,
    group: str,
    fitted: Mapping[str, dict[str, Calibration]],
    validation: Mapping[str, Sequence[LabelledProtein]],
    logits: Mapping[str, NDArray[np.float32]],
) -> tuple[Calibration, str]:
    """A calibration for a residue group without known sites, and what it rests on."""
    outputs = card.settings.get("outputs", {})
    for lender in outputs:
        if group in fitted[lender] and outputs[lender][group] == outputs[organism][group]:
            return fitted[lender][group], f"the {lender} labels and calibration"
    own = next(iter(fitted[organism].values()))
    targets, layout = joined_targets(validation[organism])
    negatives = (targets == 0) & np.isin(layout.residues, list(group.encode()))
    if negatives.any():
        low = without_positives(own, logits[organism][negatives], int(negatives.sum()))
        return low, "the absence of sites alone"
    return own, "the calibration of the other residues"


def _against_start(
    job: Job, sites: ScoredSites, held_out: Sequence[LabelledProtein]
) -> dict[str, str | bool | float]:
    """On S and T where they have sites: pooling Y in would credit recalibration as accuracy."""
    assert job.start
    logits = _logits(Predictor(job.start, job.organism, job.runtime), held_out)
    before = score_sites(held_out, logits, job.start.card.calibration[job.organism])
    new, old = dict(sites.by_residue()), dict(before.by_residue())
    residues = "S/T" if "S/T" in new else "Y"
    if residues not in new:
        return {}
    gain = gain_over(new[residues], old[residues], job.seed)
    verdict = "is not clearly better than"
    if gain["gain_low"] > 0 or gain["gain_high"] < 0:
        verdict = "beats" if gain["gain_low"] > 0 else "is worse than"
    log.info(
        "The new model %s %s on %d held-out proteins: %s AUC %.3f against %.3f "
        "(95%% interval of the gain: %+.3f to %+.3f)",
        *(verdict, job.start.card.name, len(held_out), residues),
        *(gain[key] for key in ("auc_after", "auc_before", "gain_low", "gain_high")),
    )
    return {
        "model": job.start.card.name,
        "residues": residues,
        "better": verdict == "beats",
        **gain,
    }
