"""Scores for sites, and the Candidates table."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lmphos.columns.arrays import Flags, Floats, Indexes, encode, numbers_of, with_columns
from lmphos.prioritization.features import site_features
from lmphos.prioritization.landscape import Landscape, has_evidence
from lmphos.prioritization.reasons import reasons
from lmphos.prioritization.targets import Targets
from lmphos.proteins.proteome import Proteome
from lmphos.schemas.candidates import CANDIDATE_COLUMNS

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
_SITES_AT_ONCE = 200_000
_DECIMALS = 9
_ROW_BITS = 0xFFFFFFFF


@cache
def _weights() -> dict[str, dict[str, float]]:
    return json.loads(WEIGHTS_FILE.read_text(encoding="utf-8"))


def site_scores(sites: Landscape, targets: Targets) -> Floats:
    """A logistic model of whether a second experiment reports the site. 0 with no peptide."""
    weights = _weights()["with_evidence" if sites.has_evidence else "predictions_alone"]
    logit = np.full(len(sites.probability), weights["intercept"])
    for name, values in site_features(sites):
        logit += weights[name] * values
    # Rounded, or the last bits of running sums would order the sites of equal proteins.
    return ((sites.observed | (targets.protease >= 0)) / (1 + np.exp(-logit))).round(_DECIMALS)


class _Block(NamedTuple):
    """The wanted rows of some whole proteins, best first."""

    rows: pa.Table
    keys: Indexes  # rising, and distinct across blocks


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

    def _ranked(self, start: int, top: int | None) -> _Block:
        rows = _judged(self._unranked.pop(start), self._proteome, self._has_evidence)
        keys = _keys(numbers_of(rows["score"]), numbers_of(rows["probability"]), start)
        keys = np.sort(keys[self._wanted[start : start + len(rows)]])[:top]
        return _Block(rows.take((keys & _ROW_BITS) - start), keys)


def _judged(table: pa.Table, proteome: Proteome, evidence: bool) -> pa.Table:
    sites = Landscape.of(table, proteome, evidence)
    targets = Targets.of(sites.layout)
    return with_columns(
        table,
        score=site_scores(sites, targets)[sites.site],
        reason=reasons(table, sites, targets),
        **targets.columns(sites.layout, sites.site),
    )


def _keys(score: Floats, probability: Floats, first_row: int) -> Indexes:
    """The least is the best. Scores of 0 follow their probabilities, and equals their rows."""
    merit = np.rint(np.where(score > 0, score + 1, probability) * 10**_DECIMALS).astype(np.int64)
    return -merit << 32 | np.arange(first_row, first_row + len(merit))


def _merged(blocks: list[_Block], schema: pa.Schema, top: int | None) -> Iterator[pa.Table]:
    keys = np.concatenate([block.keys for block in blocks])
    keys.sort()
    keys = keys[:top]
    for done in range(0, len(keys), _SITES_AT_ONCE):
        part = keys[done : done + _SITES_AT_ONCE]
        spans = [slice(*np.searchsorted(block.keys, [part[0], part[-1] + 1])) for block in blocks]
        pieces = [(b.rows[span], b.keys[span]) for b, span in zip(blocks, spans, strict=True)]
        tables, their_keys = zip(*pieces, strict=True)
        plain = pa.schema(map(schema.field, tables[0].column_names))
        rows = pa.concat_tables(tables).cast(plain).take(np.argsort(np.concatenate(their_keys)))
        yield with_columns(rows, rank=np.arange(1, len(part) + 1, dtype=np.int32) + done).select(
            schema.names
        )
