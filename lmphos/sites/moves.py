"""What the prior did to each file's placements, for its summary and the log."""

import logging
from collections import Counter, defaultdict
from dataclasses import replace

import polars as pl

from lmphos.columns.frames import collect
from lmphos.proteins.sites import SITE_RESIDUES
from lmphos.schemas.core import PEPTIDE_SITES
from lmphos.searches.summaries import FileSummary, Moves
from lmphos.sites.localization import Localization

log = logging.getLogger(__name__)


def with_moves(files: list[FileSummary], localization: Localization) -> list[FileSummary]:
    changed = collect(localization.psm_sites.filter(pl.col("left") | pl.col("arrived")))
    changed = changed.with_columns(localization.psms["source"][changed["psm_id"]])
    changed = changed.join(localization.site_map.peptide_sites, PEPTIDE_SITES.key)
    n_psms = dict(changed.group_by("source").agg(pl.col("psm_id").n_unique()).rows())
    n_sites = Counter(changed.select("source", "left", "residue").rows())
    factors: dict[str, dict[str, float]] = defaultdict(dict)
    for search, residue, factor in localization.residue_factors.rows():
        factors[search][residue] = round(factor, 3)

    def moves(file: FileSummary) -> Moves:
        left, arrived = (
            {residue: n_sites[file.source, has_left, residue] for residue in SITE_RESIDUES}
            for has_left in (True, False)
        )
        return Moves(n_psms.get(file.source, 0), left, arrived, factors[file.search])

    with_psms = set(localization.psms["source"].unique())
    return [replace(f, localization=moves(f)) if f.source in with_psms else f for f in files]


def log_moves(files: list[FileSummary]) -> None:
    records = [file.localization for file in files if file.localization]
    if n_moved := sum(record.moved_psms for record in records):
        sides = (
            ", ".join(f"{sum(counts[r] for counts in side):,} {r}" for r in SITE_RESIDUES)
            for side in ([r.moved_from for r in records], [r.moved_to for r in records])
        )
        log.info("PSMs moved by a broken tie: %s (from %s; to %s)", f"{n_moved:,}", *sides)
