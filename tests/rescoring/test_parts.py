from itertools import combinations

import numpy as np
import pyarrow as pa
import pytest

from lmphos.errors import InputError
from lmphos.proteins.proteome import load_proteome
from lmphos.proteins.sites import SiteLayout
from lmphos.rescoring.elution import elution_errors, scan_numbers
from lmphos.rescoring.features import MAX_FEATURES, design_matrix, engine_features
from lmphos.rescoring.learner import cross_validated_scores
from lmphos.rescoring.prior import TargetSample
from lmphos.rescoring.reference import Peptides, Predicted, _placement_odds
from lmphos.schemas.psms import PSMS


@pytest.mark.parametrize("k", [1, 2, 3])
def test_placement_odds_sum_over_every_placement(k):
    probability = np.random.default_rng(k).uniform(0.01, 0.9, 7)
    proteins = Predicted(SiteLayout.of(["SKTASYKSSAT"]), probability)
    found = _placement_odds(Peptides(proteins, np.array([2, 0]), np.array([9, 7])), k)
    odds = probability / (1 - probability)
    totals = [sum(map(np.prod, combinations(own, k))) for own in (odds[1:6], odds[:4])]
    assert found == pytest.approx(np.log(totals) / k)


def test_a_sample_stands_for_all_the_targets_residues():
    lengths = np.random.default_rng(0).integers(10, 90, 4000)
    targets = {f"P{n}": "L" * length for n, length in enumerate(lengths)}
    sample = TargetSample(load_proteome(targets | {"rev_P1": "LLS", "CON__1": "LLS"}))
    proteins, weights = sample.completing(np.arange(100))
    assert proteins.max() < len(targets)
    assert weights @ lengths[proteins] == pytest.approx(lengths.sum())


def test_noise_is_not_learnt():
    random = np.random.default_rng(0)
    matrix, is_decoy = random.normal(size=(600, 100)).astype(np.float32), random.random(600) < 0.5
    scores = cross_validated_scores(matrix, is_decoy, np.arange(600) % 3, np.ones(600, bool))
    assert abs(np.corrcoef(scores, is_decoy)[0, 1]) < 0.15


def test_features_may_be_missing_infinite_or_constant():
    features = [np.array([1e-300, np.inf, np.nan, 2]), np.full(4, np.nan), np.ones(4)]
    matrix = design_matrix(features, [np.zeros(4)])
    assert matrix.shape == (4, 3)
    assert np.isfinite(matrix).all()


def test_too_many_features_are_refused():
    features = [[(f"f{n}", 0.0) for n in range(MAX_FEATURES + 1)]]
    table = pa.table({"source": ["a"], "features": pa.array(features, PSMS.field("features").type)})
    with pytest.raises(InputError, match="over the limit"):
        engine_features(table)


def test_scan_numbers():
    names = ["12", "controllerType=0 scan=13", "index=14", "a.b.00015.00015.2", "a12", None]
    found = scan_numbers(pa.chunked_array([names]))
    np.testing.assert_array_equal(found, [12, 13, 14, 15, np.nan, np.nan])


def test_each_run_has_its_own_elution_model():
    random = np.random.default_rng(0)
    peptides = ["".join(random.choice(list("ALKDFG"), 12)) for _ in range(1300)]
    run = np.repeat([0, 1, 2], [600, 600, 100])
    times = np.array([p.count("L") for p in peptides]) * 100.0**run + random.normal(0, 0.1, 1300)
    times[0] = times[:600].max() if peptides[0].count("L") < 3 else 0
    columns = {"run": run, "retention_time": times, "peptide": peptides, "peptidoform": peptides}
    table = pa.table(columns | {"spectrum": peptides, "n_phosphates": np.zeros(1300, int)})
    errors = abs(elution_errors(table, np.arange(1300) > 0, np.arange(1300) % 3))
    assert errors[0] > 20
    assert [np.median(errors[run == n]) for n in (0, 1)] == pytest.approx([1, 1], abs=0.3)
    assert np.isnan(errors[run == 2]).all()
