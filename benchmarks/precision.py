"""bf16 against fp32, on proteins of the human test split."""

from collections.abc import Iterator

import numpy as np

from benchmarks.measure import DATA, print_table
from lmphos.prediction.devices import choose_runtime
from lmphos.prediction.models.card import apply_calibration
from lmphos.prediction.models.catalog import find_model
from lmphos.prediction.predictor import Predictor
from lmphos.training.evaluation import score_sites
from lmphos.training.label_files import read_labels
from lmphos.training.labels import joined_targets


def compare() -> Iterator[list[str]]:
    test = read_labels(DATA / "sites" / "human.parquet").split("test")
    for name, proteins in (("compact", test), ("esm2", test[::20])):
        model, sequences = find_model(name), [protein.sequence for protein in proteins]
        calibration, residues = (
            model.card.calibration["human"],
            joined_targets(proteins)[1].residues,
        )
        probabilities, aucs = [], []
        for precision in ("fp32", "bf16"):
            logits = Predictor(model, "human", choose_runtime(precision=precision)).logits(
                sequences
            )
            probabilities.append(apply_calibration(calibration, logits, residues)[0])
            groups = score_sites(proteins, logits, calibration).by_residue()
            aucs.append([sites.metrics()["auc"] for _, sites in groups])
        gaps = np.abs(np.subtract(*probabilities))
        figures = gaps.mean(), gaps.max(), np.abs(np.subtract(*aucs)).max()
        yield [name, f"{len(proteins):,}", *(f"{figure:.4f}" for figure in figures)]


if __name__ == "__main__":
    print_table(["model", "proteins", "mean difference", "largest", "largest in AUC"], compare())
