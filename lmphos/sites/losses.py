"""Accepted rows that the FASTA lacks: a refusal or a warning, with the likely cause."""

import logging
import re
from collections import Counter

import numpy as np
import polars as pl

from lmphos.errors import InputError
from lmphos.proteins.accessions import NameIndex
from lmphos.sites.mapped_results import IS_UNMAPPED, MappedResults

log = logging.getLogger(__name__)

# A few sequences change with each release of a database. More than this has a cause.
_USUAL_LOSS = 0.02
# One file among several is judged on its own only if it has this many distinct peptides.
_ENOUGH_TO_JUDGE = 20
_SPECIES = re.compile(r"_([A-Z][A-Z0-9]{2,4})$")  # as in `sp|P62996|TRA2B_MOUSE`
_ACCESSION = re.compile(r"[|_]|\d{5}|^[A-Z]\d[A-Z0-9]{3}\d")


def check_fasta(mapped: MappedResults) -> None:
    """Most of the distinct peptides or site rows must be in it."""
    rows = mapped.outcomes
    if not rows.select(IS_UNMAPPED.any()).item():
        return
    distinct = pl.concat(
        [
            rows.filter(~pl.col("is_site_row")).unique(["source", "sequence_id"], keep="first"),
            rows.filter("is_site_row"),
        ]
    )
    files = distinct.group_by("source", "is_site_row").agg(n_all=pl.len(), n_lost=IS_UNMAPPED.sum())
    n_all, n_lost = pl.col("n_all"), pl.col("n_lost")
    is_judged = (n_all >= _ENOUGH_TO_JUDGE) | (2 * n_lost.sum() > n_all.sum())
    for file in files.filter(is_judged, 2 * n_lost > n_all).sort("source").rows(named=True):
        what, cause = "sites" if file["is_site_row"] else "peptides", _likely_cause(mapped)
        raise InputError(
            f"{file['n_lost']:,} of the {file['n_all']:,} accepted {what} of {file['source']} are "
            f"not in {mapped.mapping.proteome.origin['name']}: "
            + (cause if "GN=" in cause else f"it looks like the wrong FASTA; {cause}")
        )


def warn_of_losses(mapped: MappedResults) -> None:
    rows = mapped.outcomes
    n_ambiguous, n_lost = rows.select(pl.col("ambiguous").sum(), n_lost=IS_UNMAPPED.sum()).row(0)
    if n_ambiguous:
        log.warning(
            "%s sites are left out as ambiguous: their gene has several proteins with that "
            "residue at that position; add a column `window`, or give accessions",
            f"{n_ambiguous:,}",
        )
    if n_lost > _USUAL_LOSS * len(rows):
        log.warning(
            "%s of the %s accepted rows (%.0f%%) are not in %s, and are left out: %s",
            *(f"{n_lost:,}", f"{len(rows):,}", 100 * n_lost / len(rows)),
            *(mapped.mapping.proteome.origin["name"], _likely_cause(mapped)),
        )


def _likely_cause(mapped: MappedResults) -> str:
    """Of the rows that have no location, by the first protein that each names."""
    proteome, lost_sites = mapped.mapping.proteome, mapped.site_rows.rows.filter(IS_UNMAPPED)
    lists = pl.concat([pl.Series(mapped.unmapped_psms["proteins"]), lost_sites["proteins"]])
    counts = Counter(lists.list.first().drop_nulls().to_list())
    index = NameIndex(proteome, np.ones(len(proteome.proteins), bool))
    absent = Counter({n: k for n, k in counts.items() if not (index.find(n) or index.find_gene(n))})
    if not counts:
        return "give the FASTA that was searched"
    if 2 * absent.total() < counts.total():
        return (
            "most name proteins that it has with another sequence, so it is probably from "
            "another release; give the FASTA that was searched"
        )
    example = absent.most_common(1)[0][0]
    if len(lost_sites) and not index.has_genes and not _ACCESSION.search(example):
        return (
            f"names such as {example} look like genes, and its headers name no gene; give a "
            "FASTA with GN= in its headers, as UniProt's are, or add a column `window`"
        )
    species = Counter(found[1] for name in absent.elements() if (found := _SPECIES.search(name)))
    origin = "".join(f" of {code}" for code, n in species.most_common(1) if 2 * n > absent.total())
    return (
        f"most name proteins{origin} that it lacks, such as {example}, so another organism or "
        "database was probably searched too; add its FASTA with a further --fasta"
    )
