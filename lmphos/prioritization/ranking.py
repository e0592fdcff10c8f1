"""Scores for sites, and the Candidates table."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from lmphos.columns.arrays import Flags, Floats, Indexes, encode, numbers_of, with_columns
from lmphos.prioritization.features import site_features
from lmphos.prioritization.protein_sites import ProteinSites, has_evidence
from lmphos.prioritization.reasons import reasons
from lmphos.prioritization.targets import Targets
from lmphos.proteins.proteome import Proteome
from lmphos.schemas.candidates import CANDIDATE_COLUMNS

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
_SITES_AT_ONCE = 200_000
_DECIMALS = 9


@cache
def _weights() -> dict[str, dict[str, float]]:
    return json.loads(WEIGHTS_FILE.read_text(encoding="utf-8"))


def site_scores(sites: ProteinSites, targets: Targets) -> Floats:
    """A logistic model of whether a second experiment reports the site. 0 with no peptide."""
    weights = _weights()["with_evidence" if sites.has_evidence else "predictions_alone"]
    logit = np.full(len(sites.probability), weights["intercept"])
    for name, values in site_features(sites):
        logit += weights[name] * values
    # Rounded, or the last bits of running sums would order the sites of equal proteins.
    return ((sites.observed | (targets.protease >= 0)) / (1 + np.exp(-logit))).round(_DECIMALS)


class SiteRanking:
    """Ranks blocks of whole proteins apart, and merges them.

    A site's score rests on its own protein alone, and a block fits the processor's cache.
    """

    def __init__(self, table: pa.Table, proteome: Proteome, wanted: Flags) -> None:
        """The rows that are not `wanted` still count as evidence."""
        table = table.drop_columns([n for n in table.column_names if n in CANDIDATE_COLUMNS.names])
        protein = encode(table["protein"])[0]
        if (protein[1:] < protein[:-1]).any():
            order = np.argsort(protein, kind="stable")
            table, wanted, protein = table.take(order), wanted[order], protein[order]
        starts = np.unique(np.searchsorted(protein, protein[::_SITES_AT_ONCE])).tolist()
        self._unranked = {start: table[start:end] for start, end in pairwise([*starts, len(table)])}
        self._proteome, self._wanted, self._has_evidence = proteome, wanted, has_evidence(table)
        self.schema = pa.schema(
            [*(part.with_nullable(True) for part in table.schema), *CANDIDATE_COLUMNS]
        )

    def parts(self, top: int | None) -> Iterator[pa.Table]:
        """Best first. Call it once: each block's rows are let go as they are ranked."""
        with ThreadPoolExecutor(2) as pool:
            blocks = list(pool.map(partial(self._ranked, top=top), list(self._unranked)))
        return _merged(blocks, self.schema, top) if blocks else iter([])

    def _ranked(self, start: int, top: int | None) -> pa.Table:
        """The wanted rows of one block, best first."""
        rows = _judged(self._unranked.pop(start), self._proteome, self._has_evidence)
        order = _best_first(rows)
        return rows.take(order[self._wanted[start + order]][:top])


def _judged(table: pa.Table, proteome: Proteome, evidence: bool) -> pa.Table:
    sites = ProteinSites.of(table, proteome, evidence)
    targets = Targets.of(sites.layout)
    return with_columns(
        table,
        score=site_scores(sites, targets)[sites.site],
        reason=reasons(table, sites, targets),
        **targets.columns(sites.layout, sites.site),
    )


def _best_first(rows: pa.Table) -> Indexes:
    """Scores of 0 follow their probabilities, and equals their rows."""
    scores = numbers_of(rows["score"])
    order = np.argsort(-scores, kind="stable")
    unscored = order[np.count_nonzero(scores) :]
    probabilities = numbers_of(rows["probability"].take(unscored)).round(_DECIMALS)
    unscored[:] = unscored[np.argsort(-probabilities, kind="stable")]
    return order


def _merged(blocks: list[pa.Table], schema: pa.Schema, top: int | None) -> Iterator[pa.Table]:
    merits = pa.concat_tables(block.select(["score", "probability"]) for block in blocks)
    numbers = np.arange(len(blocks), dtype=np.int32)
    origins = numbers.repeat(list(map(len, blocks)))[_best_first(merits)[:top]]
    taken = np.zeros(len(blocks), np.int64)
    for done in range(0, len(origins), _SITES_AT_ONCE):
        part = origins[done : done + _SITES_AT_ONCE]
        counts = np.bincount(part, minlength=len(blocks))
        tables = [b.slice(*span) for b, *span in zip(blocks, taken, counts, strict=True)]
        taken += counts
        order = np.empty(len(part), np.int64)
        order[np.argsort(part, kind="stable")] = np.arange(len(part))
        plain = pa.schema(map(schema.field, tables[0].column_names))
        rows = pa.concat_tables(tables).cast(plain).take(order)
        yield with_columns(rows, rank=np.arange(1, len(part) + 1, dtype=np.int32) + done).select(
            schema.names
        )
