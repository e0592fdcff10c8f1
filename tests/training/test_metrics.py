import numpy as np
import pytest
from sklearn import metrics as reference

from lmphos.proteins.protein import Protein
from lmphos.training.calibration import calibrate
from lmphos.training.labels import LabelledProtein
from lmphos.training.metrics import ScoredSites


def scored(is_site, probability, protein):
    residues = np.full(len(is_site), ord("S"), np.uint8)
    return ScoredSites.of(is_site * 1.0, probability, probability > 0.4, protein, residues)


@pytest.mark.parametrize("seed", range(5))
def test_metrics_are_those_of_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    probability = rng.random(500).round(2)  # with ties
    sites = scored(rng.random(500) < probability, probability, np.arange(500))
    weights = rng.integers(0, 3, 500) * 1.0
    found = sites.metrics(weights)
    for name, function, values in [
        ("auc", reference.roc_auc_score, sites.probability),
        ("aupr", reference.average_precision_score, sites.probability),
        ("brier", reference.brier_score_loss, sites.probability),
        ("mcc", reference.matthews_corrcoef, sites.predicted),
        ("precision", reference.precision_score, sites.predicted),
        ("recall", reference.recall_score, sites.predicted),
        ("f1", reference.f1_score, sites.predicted),
    ]:
        assert found[name] == pytest.approx(function(sites.is_site, values, sample_weight=weights))


def test_calibration_error_weighs_bins_by_size():
    sites = scored(np.array([0, 0, 1, 1]), np.array([0.25, 0.25, 0.25, 1.0]), np.arange(4))
    assert sites.metrics()["calibration_error"] == pytest.approx(0.75 * (1 / 3 - 0.25))


def test_intervals_resample_proteins_not_sites():
    rng = np.random.default_rng(0)
    probability = rng.random(100)
    is_site, protein = rng.random(100) < probability, np.arange(100)
    once = scored(is_site, probability, protein).intervals(100, 0)["auc"]
    copied = scored(*(np.repeat(values, 20) for values in (is_site, probability, protein)))
    assert copied.intervals(100, 0)["auc"] == pytest.approx(once)
    assert once[1] - once[0] > 0.05


def test_calibration_recovers_the_true_curve():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 3, 50_000).astype(np.float32)
    targets = (rng.random(50_000) < 1 / (1 + np.exp(2 - logits / 2))).astype(np.float32)
    fitted = calibrate(logits, [LabelledProtein(Protein("a", "S" * 50_000), targets)])
    assert list(fitted) == ["ST"]
    assert (fitted["ST"].slope, fitted["ST"].intercept) == pytest.approx((0.5, -2), abs=0.05)
    assert 0.2 < fitted["ST"].threshold < 0.45
