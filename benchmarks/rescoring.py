"""What rescoring gains on a real search, and whether its FDR holds when decoys are disguised."""

import lzma
import re
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import click
import numpy as np
import pyarrow as pa
from sklearn.metrics import roc_auc_score

from benchmarks.human_study import Bench, predictions_option
from benchmarks.measure import MS, print_table
from lmphos.columns.arrays import flags_of, numbers_of
from lmphos.peptides.digestion import TRYPSIN, digest, owners_of
from lmphos.peptides.mapping import map_peptides
from lmphos.proteins.sites import SiteLayout
from lmphos.rescoring.ranking import Search
from lmphos.workflow.read import read_results

PIN = MS / "percolator/phospho_rep1.pin.xz"
FDR = 0.01


def gains(bench):
    results = read_results(PIN)
    start = time.process_time()
    rescored = bench.rescore(results)
    seconds = time.process_time() - start
    psms, prior = results.psms, numbers_of(rescored["prior"])
    search = Search(results.files[0], psms)
    no_scans = pa.nulls(len(psms), pa.string())
    timeless = Search(search.file, psms.drop("spectrum").append_column("spectrum", no_scans))
    q_values = {
        "the engine's best score": search.q_values(search.score),
        "its features": timeless.rescore(prior * np.nan, FDR, 1).q_value,
        "its features and the prior": timeless.rescore(prior, FDR, 1).q_value,
        "its features and elution": search.rescore(prior * np.nan, FDR, 1).q_value,
        "all three: `rescore`": numbers_of(rescored["q_value"]),
    }
    unseen = bench.is_unseen(map_peptides(psms, bench.proteome))
    rows = []
    for name, q_value in q_values.items():
        found = search.is_phospho & search.accepted(q_value, FDR)
        rows.append((name, f"{found.sum():,}", f"{(found & unseen).sum():,}"))
    print_table(["ranked by", "phospho-PSMs at 1%", "in unseen proteins"], rows)

    low = search.is_phospho & (search.score < np.median(search.score[search.is_decoy]))
    print(
        f"AUC of `prior`, targets against decoys, below the decoys' median score: "
        f"{roc_auc_score(~search.is_decoy[low], prior[low]):.3f} "
        f"({(~search.is_decoy[low]).sum():,} against {search.is_decoy[low].sum():,})\n"
        f"Rescoring took {seconds:.1f} CPU seconds.\n"
    )


class Disguises:
    """Each gives a real peptide, and its protein, for a decoy peptide of a decoy protein."""

    def __init__(self, proteome):
        self.proteome = proteome
        decoys = proteome.is_decoy
        self.targets = [p for p, decoy in zip(proteome.proteins, decoys, strict=True) if not decoy]
        self.layout = SiteLayout.of([protein.sequence for protein in self.targets])
        self.text = self.layout.text.tobytes().decode()
        self.random = np.random.default_rng(0)

    def tryptic(self, missed):
        starts, ends = digest(self.layout, TRYPSIN, missed)
        first, last = np.searchsorted(self.layout.offsets, [starts, ends])
        pools = defaultdict(dict)

        def disguise(peptide, _protein, k):
            if k not in pools[len(peptide)]:
                pools[len(peptide)][k] = starts[
                    (ends - starts == len(peptide)) & (last - first >= k)
                ]
            start = self.random.choice(pools[len(peptide)][k])
            return self.text[start : start + len(peptide)], self.targets[
                owners_of(self.layout, start)
            ]

        return disguise

    def unshuffled(self, peptide, protein, _k):
        """The real peptide that the decoy was shuffled from."""
        proteins, index = self.proteome.proteins, self.proteome.index
        start = proteins[index[protein]].sequence.find(peptide)
        target = proteins[index[protein.removeprefix("decoy_")]]
        return target.sequence[start : start + len(peptide)], target


def write_disguised(disguise, random, path):
    """The pin with half of its phospho decoys made targets. Returns which rows those are."""
    with lzma.open(PIN, "rt") as file:
        header, *rows = (line.rstrip("\n").split("\t") for line in file)
    column, disguised = header.index("Peptide"), np.zeros(len(rows), bool)
    for number, row in enumerate(rows):
        k = row[column].count("[79.97]")
        if row[1] == "-1" and k and random.random() < 0.5:
            bare = re.sub(r"\[.*?\]", "", row[column])[2:-2]
            peptide, protein = disguise(bare, row[column + 1], k)
            sites = [at for at, residue in enumerate(peptide) if residue in "STY"]
            marked = random.permutation(sites)[:k]
            text = "".join(r + "[79.97]" * (at in marked) for at, r in enumerate(peptide))
            row[1], row[column:], disguised[number] = "1", [f"-.{text}.-", protein.name], True
    path.write_text("".join("\t".join(row) + "\n" for row in [header, *rows]))
    return disguised


def under_disguise(bench, disguise, seed):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "disguised.pin")
        disguised = write_disguised(disguise, np.random.default_rng(seed), path)
        psms = bench.rescore(read_results(path))
    phospho, prior = psms["n_phosphates"].to_numpy() > 0, numbers_of(psms["prior"])
    decoys, accepted = phospho & flags_of(psms["is_decoy"]), phospho & flags_of(psms["accepted"])
    disguised = disguised[psms["source_row"].to_numpy() - 1] & phospho
    either = disguised | decoys
    auc = roc_auc_score(disguised[either], prior[either])
    return auc, (accepted & disguised).sum() / accepted.sum()


def fairness(bench, repeats):
    real = Disguises(bench.proteome)
    disguises = {
        "a tryptic peptide of the same length": real.tryptic(0),
        "the same, with up to 2 missed cleavages": real.tryptic(2),
        "the peptide that it was shuffled from": real.unshuffled,
    }

    def row(name):
        found = [under_disguise(bench, disguises[name], seed) for seed in range(repeats)]
        aucs, errors = zip(*found, strict=True)
        return name, ", ".join(f"{a:.3f}" for a in aucs), ", ".join(f"{e:.2%}" for e in errors)

    header = ["a disguised decoy is given", "AUC of `prior`", "disguised among the accepted, at 1%"]
    print_table(header, map(row, disguises))


@click.command(help=__doc__)
@predictions_option
@click.option("--repeats", default=3, help="Of each disguise, on other decoys.")
def main(predictions: str | None, repeats: int) -> None:
    bench = Bench(predictions)
    gains(bench)
    fairness(bench, repeats)


if __name__ == "__main__":
    main()
