"""`quantify` and `compare`: their errors on simulated studies, and their cost on a large one."""

import logging
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq

import lmphos
from benchmarks.limma import limma_command
from benchmarks.measure import DATA, HUMAN_FASTA, LMPHOS, Cost, measure, print_table
from benchmarks.simulated_quantities import (
    Scenario,
    discoveries,
    log_values,
    made_up_proteins,
    simulate,
)
from benchmarks.simulated_study import made_up_predictions

CONTRAST = "treated", "control"
SCENARIOS = {
    "a tenth doubled or halved": Scenario(),
    "nothing changed": Scenario(changed=0),
    "a third of the values missing": Scenario(missing=1 / 3),
    "that, with nothing changed": Scenario(changed=0, missing=1 / 3),
    "that, with twice the loading in one condition": Scenario(0, missing=1 / 3, treated_loading=1),
    "three fractions": Scenario(fractions=3),
    "three tenths doubled, and none halved": Scenario(changed=0.3, doubled=1),
}


def error_rows(n_seeds: int) -> Iterator[list[object]]:
    for name, scenario in SCENARIOS.items():
        found = []
        for seed in range(n_seeds):
            psms, proteins, design, sites = simulate(scenario, seed)
            quantities = lmphos.quantify(psms, proteins, design=design)
            found.append(discoveries(lmphos.compare(quantities, design, CONTRAST), sites))
        n_true, n_false = np.array(found).T
        shares = n_false / np.maximum(n_true + n_false, 1)
        yield [name, f"{n_true.mean():.0f}", n_true.min(), f"{shares.mean():.3f}"]


def variation_rows() -> Iterator[list[object]]:
    path = DATA / "studies" / "smartphos_egf_hgf_dia.tsv.xz"
    design_path = path.with_name("smartphos_egf_hgf_dia.design.tsv")
    design = pd.read_csv(design_path, sep="\t")
    found = lmphos.quantify(path, HUMAN_FASTA, design=design_path)
    found = found.merge(design, left_on="sample", right_on="column")
    plain = np.log2(found.intensity)
    centred = plain - plain.groupby(found["sample"]).transform("median")
    for name, logs in (
        ("none", plain),
        ("each sample's median", centred),
        ("lmphos", found.log2_intensity),
    ):
        cells = np.exp2(logs).groupby(
            [found[c] for c in ("site_group", "multiplicity", "treatment", "time")]
        )
        yield [name, f"{(cells.std() / cells.mean()).median():.1%}"]


def write_study(folder: Path, n_sites: int, n_runs: int, missing: float) -> None:
    """The same values as PSMs and as a wide table."""
    scenario = Scenario(missing=missing)
    psms, proteins, design, sites = simulate(scenario, n_sites=n_sites, n_samples=n_runs)
    pl.from_pandas(psms).write_csv(folder / "psms.tsv", separator="\t", float_precision=0)
    values = pl.DataFrame(np.exp2(log_values(n_sites, n_runs, scenario, 0)[0]), list(design.run))
    wide = pl.from_pandas(sites[["protein", "position"]]).hstack(values.fill_nan(None))
    wide.write_csv(folder / "wide.tsv", separator="\t", float_precision=0)
    design.to_csv(folder / "design.tsv", sep="\t", index=False)
    (folder / "proteins.fasta").write_text(
        "".join(f">{n} OX=9606\n{s}\n" for n, s in proteins.items())
    )
    pq.write_table(made_up_predictions(proteins), folder / "predictions.parquet")


def write_evidence(folder: Path, n_sites: int, n_runs: int) -> None:
    """MaxQuant's, with transfers, and with TMT in ten fractions."""
    random, sites = np.random.default_rng(0), pl.from_pandas(made_up_proteins(n_sites)[1])
    for name, n_rows, n_channels in (("transfers", 60 * n_sites, 0), ("tmt", 20 * n_sites, 10)):
        rows, runs = (
            sites[random.integers(n_sites, size=n_rows)],
            random.integers(n_runs, size=n_rows),
        )
        is_seen = pl.Series(random.random(n_rows) > 0.4) | bool(n_channels)
        start, end = pl.col("peptide").str.head(6), pl.col("peptide").str.slice(6)
        columns = {
            "Modified sequence": "_" + start + "(ph)" + end + "_",
            "Phospho (STY) Probabilities": pl.when(is_seen).then(start + "(1)" + end),
            "Type": pl.when(is_seen).then(pl.lit("MULTI-MSMS")).otherwise(pl.lit("MULTI-MATCH")),
            "MS/MS scan number": pl.when(is_seen).then(pl.int_range(n_rows)),
            **{"Proteins": "protein", "Raw file": runs, "Charge": 2},
            "Experiment": runs // 10 if n_channels else runs,
        }
        for title in ["Intensity", *(f"Reporter intensity {n}" for n in range(n_channels))]:
            columns[title] = random.integers(10**5, 10**8, n_rows)
        rows.select(**columns).write_csv(folder / f"{name}.txt", separator="\t")


def best_of(repeats: int, *commands: list) -> list[Cost]:
    """In turns, so that a slow minute of the machine falls on all."""
    costs = [[measure(*command) for command in commands] for _ in range(repeats)]
    return [min(own) for own in zip(*costs, strict=True)]


def quantify_command(folder: Path, results: str) -> list:
    given = [folder / results, "--fasta", folder / "proteins.fasta"]
    given += ["--design", folder / "design.tsv"] * results.endswith(".tsv")
    return [*LMPHOS, "quantify", *given, "-o", folder / "quantities.parquet"]


def compare_command(folder: Path, design: str = "design.tsv") -> list:
    given = [folder / "quantities.parquet", "--design", folder / design, "--contrast", *CONTRAST]
    return [*LMPHOS, "compare", *given, "-o", folder / "changes.parquet"]


def quantify_rows(folder: Path, repeats: int) -> Iterator[list[object]]:
    for results in ("transfers.txt", "tmt.txt", "psms.tsv", "wide.tsv"):
        merge = [*LMPHOS, "merge", folder / results, "--fasta", folder / "proteins.fasta"]
        merge += ["-o", folder / "sites.parquet"]
        stored = [*merge, "--predictions", folder / "predictions.parquet"]
        ours, *merges = best_of(repeats, quantify_command(folder, results), merge, stored)
        ratios = [f"{ours.seconds / each.seconds:.2f}" for each in merges]
        yield [results, f"{ours.seconds:.1f}", f"{ours.megabytes:,.0f}", *ratios]


def compare_rows(folder: Path, name: str, repeats: int) -> Iterator[list[object]]:
    quantities = pl.read_parquet(folder / "quantities.parquet")
    design = pd.read_csv(folder / "design.tsv", sep="\t")
    values = quantities.pivot("sample", index="site_group", values="log2_intensity")
    values = values.select(list(design["sample"])).to_numpy()
    pairs = design.assign(block=[f"p{n % (len(design) // 2)}" for n in range(len(design))])
    for own, table in ((name, design), (f"{name}, in pairs", pairs)):
        table.to_csv(folder / "used.tsv", sep="\t", index=False)
        (ours,) = best_of(repeats, compare_command(folder, "used.tsv"))
        command, start = limma_command(values, table, folder), time.perf_counter()
        fitting = float(subprocess.run(command, capture_output=True, check=True).stdout)
        whole = time.perf_counter() - start
        ratios = [
            whole / ours.seconds,
            fitting / ours.seconds,
            fitting / fit_seconds(values, table),
        ]
        yield [own, f"{ours.seconds:.2f}", f"{ours.megabytes:,.0f}", *(f"{r:.1f}" for r in ratios)]


def fit_seconds(values: np.ndarray, design: pd.DataFrame) -> float:
    """From a matrix in memory to q-values, which is the work that limma's own time covers."""
    from lmphos.quantities.contrasts import Model
    from lmphos.quantities.moderation import benjamini_hochberg, two_sided_p_values
    from lmphos.quantities.samples import Sample

    rows = design.to_dict("records")
    samples = [Sample(row["sample"], row["condition"], block=row.get("block")) for row in rows]
    values, start = np.ascontiguousarray(values).T, time.perf_counter()
    (found,) = Model.of(samples, [CONTRAST], False).estimate(values)
    benjamini_hochberg(
        two_sided_p_values(found.effects / found.standard_errors, found.degrees_of_freedom)
    )
    return time.perf_counter() - start


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(["errors", "cost"]))
@click.option("--sites", default=50_000)
@click.option("--runs", default=200)
@click.option("--repeats", default=2)
def main(parts: tuple[str, ...], sites: int, runs: int, repeats: int) -> None:
    logging.disable(logging.WARNING)
    if not parts or "errors" in parts:
        print_table(["study", "true, mean", "true, least", "false share"], error_rows(100))
        print_table(["normalization", "median CV"], variation_rows())
    if parts and "cost" not in parts:
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder, compared, sizes = Path(scratch), [], []
        for name, missing in (("complete", 0), ("a fifth missing", 0.2)):
            write_study(folder, sites, runs, missing)
            if missing:
                write_evidence(folder, sites, runs)
                header = ["input", "s", "MB", "time over merge's", "with stored predictions"]
                print_table(header, quantify_rows(folder, repeats))
            else:
                measure(*quantify_command(folder, "wide.tsv"))
            compared += compare_rows(folder, name, repeats)
        print_table(
            ["values", "s", "MB", "whole R script", "limma's fit", "fit against fit"], compared
        )
        for n_runs in (runs // 10, runs):
            write_study(folder, sites, n_runs, 0.2)
            commands = [quantify_command(folder, name) for name in ("psms.tsv", "wide.tsv")]
            sizes.append(best_of(repeats, *commands, compare_command(folder)))
        names = "quantify, PSMs", "quantify, wide table", "compare"
        rows = (
            [n, f"{big.seconds / small.seconds:.1f}"]
            for n, small, big in zip(names, *sizes, strict=True)
        )
        print_table(["command", "time with ten times the samples"], rows)


if __name__ == "__main__":
    main()
