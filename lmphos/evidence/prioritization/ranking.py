"""Scores for sites, and the Candidates table."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa

from lmphos.evidence.prioritization.features import site_features
from lmphos.evidence.prioritization.landscape import Landscape
from lmphos.evidence.prioritization.reasons import reasons
from lmphos.evidence.prioritization.targets import Targets
from lmphos.proteins.proteome import Proteome
from lmphos.tables.arrays import Flags, Floats, with_columns
from lmphos.tables.candidates import CANDIDATE_COLUMNS

WEIGHTS_FILE = Path(__file__).with_name("weights.json")


def site_scores(sites: Landscape, targets: Targets) -> Floats:
    """A logistic model of whether a second experiment reports the site. 0 with no peptide."""
    record = json.loads(WEIGHTS_FILE.read_text(encoding="utf-8"))
    weights = record["with_evidence" if sites.has_evidence else "predictions_alone"]
    logit = np.full(len(sites.probability), weights["intercept"])
    for name, values in site_features(sites):
        logit += weights[name] * values
    return (sites.observed | (targets.protease >= 0)) / (1 + np.exp(-logit))


def rank_sites(table: pa.Table, proteome: Proteome, wanted: Flags, top: int | None) -> pa.Table:
    """The `wanted` rows, best first. The other rows still count as evidence."""
    sites = Landscape.of(table, proteome)
    targets = Targets.of(sites.layout)
    score = site_scores(sites, targets)[sites.site]
    rows = np.flatnonzero(wanted)
    rows = rows[np.lexsort((-sites.probability[sites.site[rows]], -score[rows]))][:top]
    kept = [name for name in table.column_names if name not in CANDIDATE_COLUMNS.names]
    ranked, site = table.select(kept).take(rows), sites.site[rows]

    columns = {"rank": np.arange(1, len(rows) + 1, dtype=np.int32), "score": score[rows]}
    columns |= targets.columns(sites.layout, site)
    columns["reason"] = reasons(ranked, sites, site, targets)
    return with_columns(ranked, **{name: columns[name] for name in CANDIDATE_COLUMNS.names})
