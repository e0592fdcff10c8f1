"""Does `site_q_value` hold? Simulated studies of 1, 6 and 24 runs with known false sites."""

import numpy as np

import lmphos
from benchmarks.measure import print_table
from benchmarks.simulated_study import Scenario, made_up_predictions, simulate

SCENARIOS = {
    "calibrated localizer": Scenario(),
    "wrong peptides recur": Scenario(false_peptides=1),
    "1% of spectra firmly wrong": Scenario(overconfident=0.01),
    "filtered table, no scores": Scenario(q_values="none"),
}


def error_rates(n_runs: int, scenario: Scenario, n_true: int = 3000, seed: int = 0):
    """False among the localized; false among those at q 0.01; and true sites that reach it."""
    psms, proteins, truth = simulate(n_runs, scenario, n_true, seed)
    sites = lmphos.merge(psms, fasta=proteins, predictions=made_up_predictions(proteins))
    true = np.array([site in truth for site in zip(sites.protein, sites.position, strict=True)])
    localized, passed = sites.ms_status == "localized", sites.site_q_value <= 0.01
    return np.mean(~true[localized]), np.mean(~true[passed]), true[passed].sum() / len(truth)


if __name__ == "__main__":
    print_table(
        ["study", "runs", "false among `localized`", "false at q 0.01", "true sites at q 0.01"],
        (
            [name, n_runs, *(f"{rate:.1%}" for rate in error_rates(n_runs, scenario))]
            for name, scenario in SCENARIOS.items()
            for n_runs in (1, 6, 24)
        ),
    )
