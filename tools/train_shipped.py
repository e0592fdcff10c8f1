"""Rebuilds the shipped models: `python -m tools.train_shipped CACHE [NAME...]`.

The embeddings take about 7 GB in CACHE. A run that was stopped goes on where it was.
"""

import logging
import sys
from typing import Any

import lmphos
from benchmarks.inputs import human_proteins
from benchmarks.measure import DATA
from lmphos.prediction.models.catalog import SHIPPED
from lmphos.training.label_files import read_labels
from lmphos.training.labels import in_fixed_random_order

HUMAN = DATA / "sites" / "human.parquet"
OTHERS = {
    "plant": DATA / "sites" / "arabidopsis.parquet",
    "yeast": DATA / "sites" / "yeast.parquet",
}
N_UNLABELLED = 500

HUMAN_TERMS = (
    "Human sites: the DeepPSP set (Guo 2021), collected from Swiss-Prot, dbPTM, Phospho.ELM and "
    "PhosphoSitePlus, whose terms are non-commercial; stronger evidence from Ochoa 2020."
)
ALL_TERMS = (
    f"{HUMAN_TERMS} Arabidopsis sites: van Wijk 2014, P3DB 3.5 and AuxPhos (Kuhn 2024), for which "
    "no terms were seen; Mehta 2020 and Zander 2020. Yeast sites: UniProt (CC BY 4.0)."
)


def unlabelled_proteins() -> dict[str, str]:
    """Human proteins that are in no split of the labels, by name or by sequence."""
    labelled = {text for p in read_labels(HUMAN).proteins for text in p.protein[:2]}
    others = {
        p.name: p.sequence for p in human_proteins() if not {p.accession, p.sequence} & labelled
    }
    return {name: others[name] for name in in_fixed_random_order(others)[:N_UNLABELLED]}


def options(name: str) -> dict[str, Any]:
    if name == "lmphossite-esm2":
        return {"layers": [8, 12, 16], "about": {"terms": HUMAN_TERMS}}
    common = {"also": OTHERS, "about": {"terms": ALL_TERMS}}
    if name == "esm2":
        return common | {"embed_others": 0}
    return common | {"teacher": "esm2", "unlabelled": unlabelled_proteins()}


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    cache, *names = sys.argv[1:]
    for name in names or ["esm2", "compact", "lmphossite-esm2"]:
        lmphos.train(HUMAN, SHIPPED / name, model=name, cache=cache, **options(name))
