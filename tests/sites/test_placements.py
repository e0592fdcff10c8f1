from itertools import combinations

import numpy as np
import pytest

from lmphos.sites.placements import best_sites, fit_log_weights, marginals


def by_listing(log_weights, k):
    totals = np.zeros(len(log_weights))
    for placement in map(list, combinations(range(len(log_weights)), k)):
        totals[placement] += np.exp(log_weights[placement].sum())
    return totals * k / totals.sum()


@pytest.mark.parametrize(("m", "k"), [(2, 1), (3, 2), (3, 3), (6, 3), (9, 2), (9, 7), (20, 5)])
def test_marginals_equal_those_of_every_placement_listed(m, k):
    log_weights = np.random.default_rng(m + k).normal(0, 3, (m, 2))
    expected = np.transpose([by_listing(column, k) for column in log_weights.T])
    assert marginals(log_weights, k) == pytest.approx(expected, abs=1e-9)


def test_astronomically_many_placements_with_extreme_weights():
    found = marginals(np.random.default_rng(0).normal(0, 20, (300, 2)), 100)
    assert found.sum(axis=0) == pytest.approx(100)
    assert ((found >= 0) & (found <= 1)).all()


@pytest.mark.parametrize(
    "given", [[1, 0.5, 0.5, 0], [0.9, 0.6, 0.4, 0.1], [1, 1, 0.45, 0.55, 0], [0.25] * 20]
)
def test_fitted_weights_give_back_the_probabilities(given):
    column, k = np.array(given, float)[:, None], round(sum(given))
    assert marginals(fit_log_weights(column, k), k) == pytest.approx(column, abs=1e-3)


def test_the_preferred_site_wins_only_among_equals():
    values = np.array([[0.5, 0.6], [0.5, 0.4]])
    preferred = np.array([[False, False], [True, True]])
    assert best_sites(values, 1, preferred).tolist() == [[False, True], [True, False]]
