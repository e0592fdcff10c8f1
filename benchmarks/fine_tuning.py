"""Fine-tuning on one study's sites: should its `uncovered` residues be negatives?

The study is a human MaxQuant search. Each model is scored on S/T of proteins that neither it nor
`compact` was trained on, against that study's own sites and against the databases' sites.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import lmphos
from benchmarks.measure import DATA, HUMAN_FASTA, MS, print_table
from lmphos.proteins.proteome import load_proteome

STUDY = MS / "maxquant" / "artms_ph_evidence.txt.xz"


def label_tables() -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The study with and without its uncovered residues as negatives, and the databases."""
    proteome = load_proteome(HUMAN_FASTA)
    sites = lmphos.merge(STUDY, proteome)
    known = pd.read_parquet(DATA / "sites" / "human.parquet")
    # Half of the validation proteins choose the calibration, and the other half are scored.
    scored = (known.split == "validation") & (known.cluster.factorize()[0] % 2 == 0)
    known = known[known.split != "test"].assign(split=known.split.mask(scored, "test"))

    def positions(*statuses: str) -> pd.Series:
        return sites[sites.ms_status.isin(statuses)].groupby("accession").position.agg(list)

    sequences = {protein.accession: protein.sequence for protein in proteome.proteins}
    study = known[known.sequence == known.protein.map(sequences)][["protein", "sequence", "split"]]
    study = study.assign(sites=study.protein.map(positions("localized"))).dropna()
    doubtful = ("ambiguous", "unscored")
    with_uncovered, without = (
        study.assign(ignore=study.protein.map(positions(*statuses)))
        for statuses in (doubtful, (*doubtful, "uncovered"))
    )
    return with_uncovered, without, known


def compare(folder: Path) -> Iterator[list[str]]:
    study, covered_only, known = label_tables()
    models = {
        "`compact`": "compact",
        "uncovered are negatives": lmphos.train(study, folder / "a", fine_tune=True),
        "uncovered are neither class": lmphos.train(covered_only, folder / "b", fine_tune=True),
    }
    for name, model in models.items():
        rows = (lmphos.evaluate(table, model=model, resamples=0) for table in (study, known))
        metrics = [row.set_index("residues").loc["S/T"] for row in rows]
        yield [
            name,
            *(f"{m.auc:.3f}, {m.aupr:.3f}" for m in metrics),
            f"{metrics[0].calibration_error:.3f}",
        ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        header = [
            "model",
            "the study: AUC, AUPR",
            "databases: AUC, AUPR",
            "calibration error, study",
        ]
        print_table(header, compare(Path(scratch)))
