"""Does `site_q_value` hold? Simulated studies and synthetic peptides, with known false sites."""

import tempfile
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import pandas as pd

import lmphos
from benchmarks.inputs import human_proteins
from benchmarks.localization import synthetic_table
from benchmarks.measure import print_table
from benchmarks.simulated_study import Scenario, made_up_predictions, simulate

SCENARIOS = {
    "calibrated localizer": Scenario(),
    "wrong peptides recur": Scenario(false_peptides=1),
    "1% of spectra firmly wrong": Scenario(overconfident=0.01),
    "filtered table, no scores": Scenario(q_values="none"),
}
MINOR_ISOMERS = 0.2


def error_rates(n_runs: int, scenario: Scenario, n_true: int = 3000, seed: int = 0):
    """False among the localized; false among those at q 0.01; and true sites that reach it."""
    psms, proteins, truth = simulate(n_runs, scenario, n_true, seed)
    sites = lmphos.merge(psms, fasta=proteins, predictions=made_up_predictions(proteins))
    true = np.array([site in truth for site in zip(sites.protein, sites.position, strict=True)])
    localized, passed = sites.ms_status == "localized", sites.site_q_value <= 0.01
    return np.mean(~true[localized]), np.mean(~true[passed]), true[passed].sum() / len(truth)


def synthetic_groups():
    """For each site group of the synthetic peptides: `site_q_value`, and whether it is `true`."""
    table, answers = synthetic_table()
    proteins = {protein.name: protein.sequence for protein in human_proteins()}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "evidence.parquet")
        sites = lmphos.merge(
            table, proteins, predictions=made_up_predictions(proteins), evidence=path
        )
        evidence = pd.read_parquet(path)
    rows = zip(evidence.source_row, evidence.offset, strict=True)
    evidence["true"] = [offset in answers[row - 1] for row, offset in rows]
    sites = sites.join(
        evidence.groupby(["protein", "position"]).true.any(), ["protein", "position"]
    )
    return sites.groupby("site_group").agg({"site_q_value": "min", "true": "any"})


def simulated_rows(seeds: range, runs: tuple[int, ...]):
    for name, scenario in SCENARIOS.items():
        for n_runs in runs:
            plain, with_minor = (
                np.mean([error_rates(n_runs, each, seed=seed) for seed in seeds], axis=0)
                for each in (scenario, replace(scenario, minor_isomers=MINOR_ISOMERS))
            )
            yield [name, n_runs, *(f"{rate:.1%}" for rate in (*plain, *with_minor[1:]))]


@click.command(help=__doc__)
@click.option("--seeds", default=1, help="How many studies of each kind to average.")
@click.option("--runs", multiple=True, default=(1, 6, 24))
def main(seeds: int, runs: tuple[int, ...]) -> None:
    rates = ["false at q 0.01", "true sites at q 0.01"]
    header = ["study", "runs", "false among `localized`", *rates]
    header += [f"with minor isomers: {rate}" for rate in rates]
    print_table(header, simulated_rows(range(seeds), runs))
    groups = synthetic_groups()
    passed = groups.true[groups.site_q_value <= 0.01]
    print(f"Synthetic peptides: {passed.sum()} true site groups at q 0.01, {(~passed).sum()} false")


if __name__ == "__main__":
    main()
