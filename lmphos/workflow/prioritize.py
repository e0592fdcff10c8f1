"""The `prioritize` verb."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from lmphos.errors import InputError
from lmphos.files.delimited import read_blocks
from lmphos.files.provenance import describe_input, metadata, provenance_of
from lmphos.files.read_ahead import read_ahead
from lmphos.files.stored import PathLike, TableSource, as_list, load_table, name_of, paths_among
from lmphos.files.writing import check_outputs, write_parts, write_table
from lmphos.home import expanding_home
from lmphos.prioritization.ranking import SiteRanking
from lmphos.prioritization.selection import has_status, is_in_proteins, targets_only
from lmphos.proteins.proteome import FastaSource, load_proteome
from lmphos.schemas.predictions import PREDICTIONS
from lmphos.schemas.sites import SITES

log = logging.getLogger(__name__)

_REQUIRED = [PREDICTIONS.field(name) for name in ("protein", "position", "window", "probability")]
_EVIDENCE = ("ms_status", "n_psms", "ms_probability")
_INHERITED = ("model", "weights_sha256", "organism", "precision")


@expanding_home
def prioritize(
    sites: TableSource,
    fasta: FastaSource,
    output: PathLike | None = None,
    *,
    proteins: PathLike | Iterable[PathLike] | None = None,
    ms_status: str | Sequence[str] | None = None,
    top: int | None = None,
) -> pa.Table:
    """The sites worth a follow-up, best first, from the output of `merge` or of `predict`.

    `proteins` narrows them to names, accessions or genes, given as they are or in text files.
    `ms_status` narrows them to statuses; without it, only `localized` sites are left out.
    """
    schema, parts = _ranking(sites, fasta, output, proteins, ms_status, top)
    candidates = pa.concat_tables([schema.empty_table(), *parts])
    if output is not None:
        write_table(candidates, output)
    return candidates


def stream_candidates(
    sites: TableSource, fasta: FastaSource, output: PathLike, **narrowing: Any
) -> None:
    """As `prioritize`, but straight to a file."""
    write_parts(*_ranking(sites, fasta, output, **narrowing), output)


def _ranking(
    sites: TableSource,
    fasta: FastaSource,
    output: PathLike | None,
    proteins: PathLike | Iterable[PathLike] | None,
    ms_status: str | Sequence[str] | None,
    top: int | None,
) -> tuple[pa.Schema, Iterator[pa.Table]]:
    if top is not None and top < 1:
        raise InputError(f"--top must be at least 1, not {top}")
    lists = [proteins] if isinstance(proteins, str | os.PathLike) else proteins
    lists = None if lists is None else list(lists)
    check_outputs(paths_among(sites, fasta, lists), [output])
    table = load_table(sites, "sites", _REQUIRED)
    statuses = [word.lower() for text in as_list(ms_status) for word in _words(text)]
    present = [SITES.field(name) for name in _EVIDENCE if name in table.column_names]
    table = load_table(table, "sites", present, name_of(sites))
    proteome = load_proteome(fasta)

    table = targets_only(table, proteome, name_of(sites))
    wanted = has_status(table, statuses)
    asked = None if lists is None else _names_in(lists)
    if asked is not None:
        wanted = wanted & is_in_proteins(table, proteome, asked)
    made_by = provenance_of(table.schema)
    details = {key: made_by[key] for key in _INHERITED if key in made_by} | {
        "options": {"proteins": asked, "ms_status": statuses, "top": top},
        "inputs": [*map(describe_input, paths_among(sites)), proteome.origin],
    }
    ranking = SiteRanking(table, proteome, wanted)
    del table  # so that its memory serves the ranked rows
    parts = ranking.parts(top)
    log.info("Ranked %s of %s sites", f"{min(wanted.sum(), top or np.inf):,}", f"{len(wanted):,}")
    return ranking.schema.with_metadata(metadata("candidates", details)), read_ahead(parts)


def _words(text: str) -> list[str]:
    return re.findall(r"""[^\s,;"]+""", text)


def _names_in(lists: Iterable[PathLike]) -> list[str]:
    names = []
    for item in lists:
        if isinstance(item, os.PathLike) or os.path.isfile(item):  # noqa: PTH113
            names += _words("".join(read_blocks(Path(item), str(item))))
        else:
            names += _words(str(item))
    return list(dict.fromkeys(names))
