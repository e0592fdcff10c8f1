import random
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.svm import SVC

from lmphos.errors import ModelError
from lmphos.prediction.models.gao2009 import features
from lmphos.prediction.models.gao2009.disorder import load_disorder
from lmphos.prediction.models.gao2009.features import (
    ALPHABET,
    BLOSUM62,
    Neighbours,
    composition,
    disorder_means,
    site_windows,
)
from lmphos.prediction.models.gao2009.scorer import kernel_sums


def random_protein(length, seed):
    return "".join(random.Random(seed).choices(ALPHABET[:20], k=length))


def score(first, second):
    return BLOSUM62[ALPHABET.index(first), ALPHABET.index(second)]


def test_blosum62_has_its_published_values():
    assert (BLOSUM62 == BLOSUM62.T).all()
    assert [score(*pair) for pair in ("WW", "CC", "ST", "DE", "IV", "WN")] == [11, 9, 1, 2, 3, -4]


def test_no_standard_letter_matches_another_as_well_as_itself():
    # The search tells that a window is among the labelled ones by this.
    others = BLOSUM62 - 100 * np.eye(len(ALPHABET))
    assert (others.max(1) < BLOSUM62.diagonal())[:20].all()


def ratios_by_definition(window, positives, negatives, ks):
    def nearest(labelled):
        return sorted(
            1 - np.mean((BLOSUM62[window, other] + 4) / 15)
            for other in labelled
            if (other != window).any()
        )

    to_positives, to_negatives = nearest(positives), nearest(negatives)
    return [np.mean(to_positives[:k]) / np.mean(to_negatives[:k]) for k in ks]


@pytest.mark.parametrize("block", [1000, 1 << 19])
def test_neighbour_ratios_follow_the_definition_and_leave_the_window_out(monkeypatch, block):
    monkeypatch.setattr(features, "_BLOCK_PAIRS", block)
    windows = site_windows([random_protein(60, seed) + "UX" for seed in range(60)])
    positives, negatives = windows[:200], windows[200:400]
    neighbours = Neighbours(positives, negatives)
    assert neighbours.k.tolist() == [1, 2, 4, 8, 16]
    queries = windows[:440:20]  # positives, negatives and new windows
    expected = [ratios_by_definition(w, positives, negatives, neighbours.k) for w in queries]
    np.testing.assert_allclose(neighbours.ratios(queries), expected, rtol=1e-12)


def test_composition_counts_only_places_inside_the_protein():
    short, inner = composition(site_windows(["AASX", "G" * 30 + "S" + "K" * 30]))
    assert dict(zip(ALPHABET, short, strict=False)) == dict.fromkeys(ALPHABET[:20], 0) | {
        "A": 0.5,
        "S": 0.25,
    }
    assert [inner[ALPHABET.index(letter)] for letter in "GSK"] == [12 / 25, 1 / 25, 12 / 25]


def test_disorder_is_averaged_over_1_9_and_25_residues_of_one_protein():
    def squares(sequence):
        return np.arange(len(sequence), dtype=np.float32) ** 2

    means = disorder_means(["SAAAAAAA", "A" * 20 + "T" + "A" * 20], squares)
    values = squares("A" * 41)
    expected = [
        [0, values[:5].mean(), values[:8].mean()],
        [400, values[16:25].mean(), values[8:33].mean()],
    ]
    np.testing.assert_allclose(means, expected, rtol=1e-6)


def test_decision_values_are_those_of_scikit_learn():
    generator = np.random.default_rng(0)
    points = generator.random((200, 28)) * 0.4
    svm = SVC(gamma=1, C=10).fit(points[:150], generator.random(150) < 0.5)
    values = kernel_sums(points, svm.support_vectors_, svm.dual_coef_[0]) + svm.intercept_
    np.testing.assert_allclose(values, svm.decision_function(points), atol=1e-9)


def test_without_metapredict_the_error_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "metapredict.backend", None)
    with pytest.raises(ModelError, match=r"pip install '\.\[disorder\]'"):
        load_disorder()


def test_disorder_is_that_of_metapredict_from_any_thread():
    metapredict = pytest.importorskip("metapredict", reason="the extra `disorder` is not installed")
    disorder = load_disorder()
    sequences = [random_protein(length, length) for length in (1, 2, 40, 150)] * 3
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(disorder, sequences))
    for sequence, values in zip(sequences, found, strict=True):
        expected = metapredict.predict(sequence, version="V3", round_values=False)
        np.testing.assert_allclose(values, expected, atol=1e-5)
    np.testing.assert_array_equal(disorder("SBJOUXZ"), disorder("SNLKCGQ"))
