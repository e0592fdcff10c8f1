"""What the benchmarks on real human search results share."""

import click
import numpy as np
import pandas as pd

from benchmarks.measure import DATA, HUMAN_FASTA
from lmphos.proteins.proteome import load_proteome
from lmphos.rescoring.searches import DEFAULT_SEED, rescore_results
from lmphos.workflow.prediction_source import PredictionSource

predictions_option = click.option(
    "--predictions", help="Of the human FASTA. Without them, they are made."
)


class Bench:
    """The human proteome, its predictions, and which of its proteins the models trained on."""

    def __init__(self, predictions: str | None) -> None:
        self.proteome = load_proteome(HUMAN_FASTA)
        self.source = PredictionSource(self.proteome, predictions)
        labels = pd.read_parquet(DATA / "sites/human.parquet").query("split == 'train'")
        known = {*labels.protein, *labels.sequence}
        proteins = self.proteome.proteins
        self.trained_on = np.array([p.accession in known or p.sequence in known for p in proteins])

    def predictions(self, mapping):
        return self.source.for_proteins(self.proteome.names_of(mapping.protein_ids()))

    def is_unseen(self, mapping):
        """For each row that was mapped: whether no training protein holds it."""
        seen = mapping.locations.filter(self.trained_on[mapping.locations["protein_id"]])
        return ~np.isin(mapping.peptide_id, seen["peptide_id"])

    def rescore(self, results):
        return rescore_results(results, self.proteome, self.source.for_proteins, DEFAULT_SEED).psms
