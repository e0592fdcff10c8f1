import numpy as np
import pytest

from benchmarks.simulated_study import Scenario
from benchmarks.site_errors import error_rates
from lmphos.sites.identifications import error_probabilities, identification_errors
from lmphos.sites.site_errors import q_values


@pytest.mark.parametrize("n_runs", [1, 6, 24])
@pytest.mark.parametrize("minor_isomers", [0, 0.2])
def test_simulated_studies_hold_their_q_value(n_runs, minor_isomers):
    scenario = Scenario(minor_isomers=minor_isomers)
    among_localized, at_one_percent, found = error_rates(n_runs, scenario, n_true=600, seed=5)
    assert at_one_percent <= 0.02 < among_localized
    assert found > 0.3


def test_wrong_psms_fall_on_the_peptides_seen_once():
    n_psms = np.repeat([24.0, 1.0], [40, 20])
    errors = identification_errors(n_psms, np.full(60, 0.01), 9.8)
    assert errors @ n_psms == pytest.approx(9.8)
    assert errors[:40].max() < 0.001
    assert errors[40:].min() > 0.45


def test_q_values_are_running_means_that_hide_no_doubtful_site():
    errors = np.r_[np.zeros(997), 0.02, 0.02, 0.9, np.nan]
    assert q_values(errors, errors)[-4:] == pytest.approx([0.002, 0.002, 0.09, np.nan], nan_ok=True)
    errors = np.array([0.03, 0.01, 0.02])
    assert q_values(errors, errors) == pytest.approx([0.02, 0.01, 0.015])


def test_a_psms_error_is_the_slope_of_its_q_values():
    q = np.r_[np.full(10, 0.01), np.full(90, 0.001)]
    assert error_probabilities(q) == pytest.approx([0.091] * 10 + [0.001] * 90)
